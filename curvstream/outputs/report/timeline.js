// The stacked charts. They share one range of time and one cursor.

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

const DAY = 86400;
const TICKS = [1, 5, 15, 60, 300, 900, 1800, 3600, 10800, 21600, 43200, ...[1, 2, 4, 7, 14, 28, 56, 112, 365, 1825].map((days) => days * DAY)];
const STATUS = { ok: "", gap: ", no data", partial: ", thin feed", warming_up: ", learning" };
const FEWEST_WINDOWS = 6;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const figure = (value) => (value == null ? "none" : value && Math.abs(value) < 1e-3 ? value.toExponential(1) : compact.format(value));
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const rarity = (p) => (p == null ? "not yet judged" : p > 0.1 ? "usual" : p < 1e-12 ? "beyond 1 in a trillion" : `1 in ${compact.format(1 / p)}`);

// A canvas cannot read light-dark(), so an element resolves it.
function palette() {
  const probe = document.body.appendChild(document.createElement("i"));
  const names = ["ink", "soft", "rule", "panel", "data", "data-wash", "alarm", "alarm-wash", "gap", "partial", "warming_up"];
  const colours = names.map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  probe.remove();
  return Object.fromEntries(colours);
}

function calendar({ timezone, relativeBefore, timeline }) {
  const relative = timeline.end[0] < relativeBefore;
  const timeZone = relative ? "UTC" : timezone;
  const format = (options) => {
    const spelling = new Intl.DateTimeFormat("sv", { timeZone, ...options }); // Swedish has ISO dates
    return (seconds) => spelling.format(seconds * 1000);
  };
  const clock = format({ timeStyle: timeline.step % 60 ? "medium" : "short" });
  const day = relative ? (seconds) => `day ${Math.floor(seconds / DAY) + 1}` : format({ dateStyle: "short" });
  return {
    date: (seconds) => uPlot.tzDate(new Date(seconds * 1000), timeZone),
    full: (seconds) => `${day(seconds)}${relative ? "," : ""} ${clock(seconds)}`,
    ticks: (plot, times, _, __, apart) =>
      times.map((time, at) => {
        if (plot.valToPos(time, "x") + plot.bbox.left / devicePixelRatio > plot.width - 32) return null; // it would be cut off
        return apart >= DAY ? day(time) : clock(time) + (at && day(time) === day(times[at - 1]) ? "" : `\n${day(time)}`);
      }),
  };
}

class Timeline {
  // `range` is the zoom to start with; null shows all.
  constructor(data, range) {
    const t = (this.series = data.timeline);
    this.times = t.end.map((end) => end - t.step / 2);
    this.whole = [t.end[0] - t.step, t.end.at(-1)];
    this.calendar = calendar(data);
    this.colours = palette();
    this.plots = [];
    this.readouts = [];
    this.drawAll();
    this.zoom(range);
    this.read(t.end.length - 1);
  }

  drawAll() {
    const { series: t, colours } = this;
    const line = (stroke, more) => ({ stroke, width: 1.4, points: { show: false }, ...more });
    // A value between two gaps has no line, so it gets a dot.
    const alone = (plot, index) => plot.data[index].flatMap((value, at, all) => (value != null && all[at - 1] == null && all[at + 1] == null ? [at] : []));
    const main = (more) => line(colours.data, { points: { show: false, filter: alone, size: 4, fill: colours.data }, ...more });
    const fromZero = (_, __, most) => [0, 1.08 * most || 1];

    this.draw("score", 150, [t.threshold, t.score], (at) => (t.score[at] == null ? "no score" : `${t.score[at].toFixed(1)}, threshold ${t.threshold[at].toFixed(1)}`), {
      series: [line(colours.alarm, { dash: [6, 5], width: 1 }), main({ fill: colours["data-wash"] })],
      // One flood must not flatten all that lies near the threshold.
      scale: { distr: 4, asinh: 2, range: fromZero },
      axis: { splits: (_, __, ___, most) => [0, 2, 5, 10, 30, 100, 300].filter((tick) => tick <= most), filter: (_, ticks) => ticks },
    });
    const interval = (at) => (t.low[at] == null ? "" : ` (${t.low[at].toFixed(2)} to ${t.high[at].toFixed(2)})`);
    // The few estimates with far wider intervals would flatten the rest, so they are dots that do not set the scale.
    const widths = t.high.map((high, at) => high - t.low[at]);
    const known = widths.filter((_, at) => t.curvature[at] != null).sort((a, b) => a - b);
    const vague = widths.map((width) => width > 4 * known[known.length >> 1]);
    const only = (column, wanted) => column.map((value, at) => (vague[at] === wanted ? value : null));
    const firm = [t.high, t.low, t.curvature, t.level].map((column) => only(column, false));
    // A vague estimate does not set the scale. One beyond it is drawn at the edge, or it would pass for a gap.
    const drawn = firm.flat().filter((value) => value != null).sort((a, b) => a - b);
    const pinned = (value) => (value == null ? null : Math.min(Math.max(value, drawn[0]), drawn.at(-1)));
    const curvatures = [...firm, only(t.curvature, true).map(pinned)];
    const dots = { auto: false, paths: () => null, points: { show: true, size: 3, width: 0, fill: colours.soft } };
    this.draw("curvature", 170, curvatures, (at) => (t.curvature[at] == null ? t.reason[at] : t.curvature[at].toFixed(2) + interval(at)), {
      series: [line("transparent"), line("transparent"), main(), line(colours.ink, { paths: uPlot.paths.stepped({ align: 1 }) }), dots],
      bands: [{ series: [1, 2], fill: colours["data-wash"] }],
      scale: { range: (_, least, most) => (least == null ? [-10, 10] : uPlot.rangeNum(least, most, 0.05, true)) },
    });
    const names = Object.keys(t.signals);
    const rarest = (at) => names.filter((name) => t.signals[name].p[at] < 0.1 && t.signals[name].p[at] != null).sort((a, b) => t.signals[a].p[at] - t.signals[b].p[at])[0];
    this.draw("surprise", 17 * names.length + 12, [t.score], (at) => (rarest(at) ? `${rarest(at)}: ${rarity(t.signals[rarest(at)].p[at])}` : "nothing rare"), {
      series: [{ paths: () => null, points: { show: false } }],
      scale: { range: () => [0, names.length] },
      axis: { splits: () => [], grid: { show: false } },
      overlay: (plot) => this.heat(plot, names),
    });
    const signal = t.signals[$("#signal-shown").value];
    this.draw("signal", 90, [signal.value], (at) => (signal.value[at] == null ? "none" : `${figure(signal.value[at])}, ${rarity(signal.p[at])}`), { series: [main()] });
    this.draw("traffic", 135, [t[$("#traffic-shown").value]], (at) => `${plural(t.flows[at], "flow")}, ${plural(t.hosts[at], "host")}, ${plural(t.edges[at], "link")}`, {
      series: [main({ fill: colours["data-wash"] })],
      scale: { range: fromZero },
    });
  }

  draw(id, height, columns, readout, { series, bands, scale, axis, overlay }) {
    const holder = $(`#${id}`);
    this.readouts.push((at) => ($(".readout", holder).textContent = readout(at)));
    if (!overlay && columns.every((column) => column.every((value) => value == null))) return;
    const { colours } = this;
    const look = { stroke: colours.soft, font: "11px Inter, system-ui, sans-serif", grid: { stroke: colours.rule, width: 1 }, ticks: { show: false } };
    const labelled = id === "traffic" || id === "score";
    const wide = holder.clientWidth > 700;
    const options = {
      width: holder.clientWidth,
      height: height + (labelled ? 20 : 0),
      padding: [8, wide ? 30 : 4, labelled ? 0 : 6, 0],
      legend: { show: false },
      tzDate: this.calendar.date,
      cursor: { y: false, points: { show: false }, drag: { setScale: false }, bind: { dblclick: () => () => this.zoom(null) } },
      scales: { x: { range: () => this.range ?? this.whole }, y: scale ?? {} },
      axes: [
        { ...look, incrs: TICKS, space: 84, size: labelled ? 36 : 0, values: labelled ? this.calendar.ticks : () => [] },
        { ...look, size: wide ? 98 : 44, space: 24, values: (_, ticks) => ticks.map(figure), ...axis },
      ],
      series: [{}, ...series],
      bands,
      hooks: {
        drawClear: [(plot) => this.shade(plot, id === "score")],
        draw: overlay ? [overlay] : [],
        setSelect: [
          (plot) => {
            const { left, width } = plot.select;
            plot.setSelect({ width: 0, height: 0 }, false);
            if (width > 4) this.zoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
          },
        ],
        setCursor: [(plot) => plot.cursor.idx != null && plot.over.matches(":hover") && this.read(plot.cursor.idx, plot)],
      },
    };
    this.plots.push(new uPlot(options, [this.times, ...columns], holder));
  }

  // Fills a stretch of time, at least a pixel wide and within the chart.
  block(plot, from, to, top, height) {
    const [left, right] = [from, to].map((time) => plot.valToPos(time, "x", true) - plot.bbox.left);
    if (right < 0 || left > plot.bbox.width) return;
    const start = Math.floor(Math.max(left, 0));
    plot.ctx.fillRect(plot.bbox.left + start, top, Math.max(Math.floor(Math.min(right, plot.bbox.width)) - start, 2 * devicePixelRatio), height);
  }

  shade(plot, marked) {
    const { ctx, bbox } = plot;
    ctx.save();
    for (const { status, from, to } of this.series.stretches) {
      ctx.fillStyle = this.colours[status];
      this.block(plot, from, to, bbox.top, bbox.height);
    }
    for (const { onset, until } of this.series.incidents) {
      ctx.fillStyle = this.colours["alarm-wash"];
      this.block(plot, onset, until, bbox.top, bbox.height);
      ctx.fillStyle = this.colours.alarm;
      if (marked) this.block(plot, onset, until, bbox.top - 4 * devicePixelRatio, 4 * devicePixelRatio);
    }
    ctx.restore();
  }

  heat(plot, names) {
    const { ctx, bbox } = plot;
    const { signals, end, step } = this.series;
    const height = bbox.height / names.length;
    ctx.save();
    Object.assign(ctx, { font: `${11 * devicePixelRatio}px Inter, system-ui, sans-serif`, textAlign: "left", textBaseline: "middle" });
    Object.assign(ctx, { strokeStyle: this.colours.panel, lineWidth: 3 * devicePixelRatio, lineJoin: "round" });
    names.forEach((name, row) => {
      const top = bbox.top + row * height;
      ctx.fillStyle = this.colours.data;
      signals[name].p.forEach((p, at) => {
        if (p == null || p > 0.03) return;
        ctx.globalAlpha = Math.min((-Math.log10(p) - 1.2) / 3, 1);
        this.block(plot, end[at] - step, end[at], top + 1, height - 2);
      });
      Object.assign(ctx, { globalAlpha: 1, fillStyle: this.colours.soft });
      ctx.strokeText(name, 0, top + height / 2);
      ctx.fillText(name, 0, top + height / 2);
    });
    ctx.restore();
  }

  zoom(range) {
    const [first, last] = this.whole;
    const span = range && Math.max(range[1] - range[0], FEWEST_WINDOWS * this.series.step);
    const from = range && Math.min(Math.max((range[0] + range[1] - span) / 2, first), last - span);
    this.range = range && span < last - first ? [from, from + span] : null;
    const [min, max] = this.range ?? this.whole;
    for (const plot of this.plots) plot.setScale("x", { min, max });
    $("#charts").dataset.range = `${min} ${max}`;
  }

  // Scales the range by `factor` and moves it by `shift` of its width. Zooming keeps the window being read in view.
  move(factor, shift = 0) {
    const [from, to] = this.range ?? this.whole;
    const pivot = Math.min(Math.max(this.times[this.at], from), to);
    this.zoom([from, to].map((time) => pivot + (time - pivot) * factor + shift * (to - from)));
    this.read(this.at);
  }

  step(windows) {
    const at = Math.min(Math.max(this.at + windows, 0), this.times.length - 1);
    const [from, to] = this.range ?? this.whole;
    if (this.times[at] < from || this.times[at] > to) this.zoom([this.times[at] - (to - from) / 2, this.times[at] + (to - from) / 2]);
    this.read(at);
  }

  show({ onset, time, until }) {
    const margin = Math.max(until - onset, 24 * this.series.step);
    this.zoom([onset - margin, until + margin]);
    this.read(Math.max(this.series.end.indexOf(time), 0));
  }

  // Shows one window's figures. uPlot applies a new range in a microtask, so the cursors are placed after that.
  read(at, hovered) {
    const { end, status } = this.series;
    this.at = at;
    $("#moment").textContent = `Window to ${this.calendar.full(end[at])}${STATUS[status[at]]}`;
    for (const readout of this.readouts) readout(at);
    queueMicrotask(() => {
      for (const plot of this.plots) if (plot !== hovered) plot.setCursor({ left: plot.valToPos(this.times[at], "x"), top: 1 }, false);
    });
  }

  destroy() {
    for (const plot of this.plots.splice(0)) plot.destroy();
  }
}
