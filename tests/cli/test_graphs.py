"""The commands `curvature`, `correlate` and `simulate`."""

import gzip
import json
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import triu
from typer.testing import CliRunner

from curvstream import InputError, estimate_curvature
from curvstream.cli import app
from curvstream.cli.simulate import Name
from curvstream.simulate.scenarios import SCENARIOS
from tests.graphs import block_graph, scattered

GRAPH = block_graph(np.exp(-scattered(0.5, 12)), 12)
LINKS = np.transpose(triu(GRAPH).nonzero()).tolist()
NAMES = [f"p{number}" for number in range(12)]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def answer(line):
    return json.loads(run(f"{line} --json"), parse_constant=pytest.fail)


def test_curvature_of_a_simulated_graph():
    run("simulate clustered --curvature -1 --hosts 3000 --out sim")
    truth, found = json.loads(Path("sim/truth.json").read_text()), answer("curvature sim/edges.csv")
    assert found["interval"][0] < truth["curvature"] < found["interval"][1] < 0
    assert found["constant_curvature"]["pvalue"] > 0.05
    assert len(found["regions"]) == 3
    assert f"curvature           {found['kappa']:.3g} (hyperbolic)" in run("curvature sim/edges.csv")
    assert answer("curvature sim/edges.csv --method paper --no-effects")["constant_curvature"]["method"] == "paper"


def test_two_views_are_compared():
    run("simulate two-views --hosts 2500")
    assert answer("curvature two-views/a.csv two-views/b.csv")["constant_curvature"]["pvalue"] < 0.05


@pytest.mark.parametrize(
    ("head", "row", "flags"),
    [
        ("", "{0},{1}\n", ""),
        ("# FromNodeId\tToNodeId\n", "{0}\t{1}\n", ""),
        ("", "{0} {1} 1.5\n", ""),
        ("\ufeffLinks of May\r\n\r\nWeight;Target;Source IP\r\n", "2;h{1};h{0}\r\n", ""),
        ("author,coauthor\n", "h{0},h{1}\n", ""),
        ("paper,first,second\n", "9,{0},{1}\n", "--columns first,second"),
    ],
)
def test_edge_lists_as_people_write_them(head, row, flags):
    Path("links.gz").write_bytes(gzip.compress((head + "".join(row.format(*link) for link in LINKS)).encode()))
    assert answer(f"curvature links.gz {flags}")["kappa"] == estimate_curvature(GRAPH).kappa


@pytest.mark.parametrize("names", [None, NAMES])
@pytest.mark.parametrize(
    "style",
    [{"index": False, "header": False}, {"index": False}, {}, {"index_label": "id"}, {"sep": ";", "decimal": ","}],
)
def test_distance_matrices_with_and_without_names(style, names):
    pd.DataFrame(scattered(-0.7, 12), names, names).to_csv("matrix.csv", **style)
    found = answer("curvature matrix.csv")
    assert (found["kappa"], found["landmarks"]) == pytest.approx((-0.7, 12), abs=1e-3)


def test_columns_are_matched_to_rows_by_name():
    pd.DataFrame(scattered(-0.7, 12), NAMES, NAMES)[NAMES[3:] + NAMES[:3]].to_csv("matrix.csv")
    assert answer("curvature matrix.csv")["kappa"] == pytest.approx(-0.7, abs=1e-3)


def test_a_matrix_of_zeros_and_ones_is_a_graph():
    np.savetxt("matrix.txt", GRAPH.toarray(), "%d")
    assert answer("curvature matrix.txt")["kappa"] == estimate_curvature(GRAPH).kappa


def test_an_infinite_curvature_is_null_in_json():
    Path("d.csv").write_text("0,2,2,1\n2,0,2,1\n2,2,0,1\n1,1,1,0\n")
    found = answer("curvature d.csv")
    assert (found["kappa"], found["truncated"]) == (None, -10)
    assert "-inf" in run("curvature d.csv")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a,b\nb,c\nc,d\n", "curvature f", "no cliques"),
        ("src,dst\n", "curvature f", "no links"),
        ("1\n2\n3\n", "curvature f", "one column"),
        ("src,dst\na,b\nc,\n", "curvature f", "line 3"),
        ("src,dst\na,b\n", "curvature f --columns x,y", "--columns"),
        ("0,1,2,3\n1,0,1,2\n2,1,0,1\n3,2,5,0\n", "curvature f", "not symmetric"),
        ("0,1,2,3\n1,0,1,-2\n2,1,0,1\n3,-2,1,0\n", "curvature f", "negative"),
        ("0,1,2,3,4\n1,0,1,2,3\n2,1,0,1,2\n3,2,1,0,1\n", "curvature f", "square"),
        ("0,1,2,3\n1,0,1,2\n2,1,0,x\n3,2,1,0\n", "curvature f", "line 3: column 4"),
        ("?,1.5,2,3\n1.5,0,1,2\n2,1,0,1\n3,2,1,0\n", "curvature f", "line 1: column 1"),
        ("0,1,2,3\n1,0,1,2\n2,1,0,1\n3,2,1,0\n", "correlate f f", "not weights or distances"),
        ("a,b\nb,c\n", "correlate f f", "too few nodes"),
        ("", "simulate pair --curvature 1", "--curvature does not apply to pair"),
        ("", "simulate pair --relation cubic", "one of linear"),
    ],
)
def test_bad_input_names_the_cause(text, line, cause):
    Path("f").write_text(text)
    with pytest.raises(InputError, match=cause):
        run(line)


def test_correlation_of_simulated_pairs():
    for relation, dependent in (("linear", True), ("independent", False)):
        run(f"simulate pair --hosts 150 --relation {relation}")
        found = answer("correlate pair/a.csv pair/b.csv")
        assert (found["nodes"], found["pvalue"] < 0.05) == (150, dependent)
    assert f"graph correlation   {found['statistic']:.3g}" in run("correlate pair/a.csv pair/b.csv")


@pytest.mark.parametrize("scenario", ["drifting --hosts 200 --days 6", "adjacent-spheres --hosts 200"])
def test_a_seed_gives_the_same_files(scenario):
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        run(f"simulate {scenario} --seed {seed} --out {folder}")
    a, b, c = ([path.read_bytes() for path in sorted(Path(folder).glob("*.csv"))] for folder in "abc")
    assert a == b != c


def test_drifting_flows_come_with_labels():
    run("simulate drifting --hosts 100")
    flows, labels = pd.read_csv("drifting/flows.csv"), pd.read_csv("drifting/labels.csv")
    assert flows["time"].is_monotonic_increasing
    assert set(flows["time"] // 86400) == set(range(50))
    assert list(labels) == ["start", "end", "kind", "hosts"]
    assert labels["start"].tolist() == [18 * 86400, 35 * 86400]


def test_simulate_offers_every_scenario_and_keeps_files_that_are_not_its_own():
    assert set(get_args(Name)) == set(SCENARIOS)
    Path("edges.csv").write_text("mine")
    with pytest.raises(InputError, match="not from a simulation"):
        run("simulate clustered --hosts 50 --out .")
    assert Path("edges.csv").read_text() == "mine"
