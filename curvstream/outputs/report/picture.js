// An incident's part of the graph, before and after, on a map of the landmarks.

const [WIDTH, HEIGHT, MARGIN] = [innerWidth > 520 ? 460 : 340, 340, 26];
const GOLDEN_ANGLE = 2.39996;
const LONGEST_LABEL = 24;

function shape(parent, name, attributes, text) {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, name));
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text) element.textContent = text;
  return element;
}

const spiral = (at) => [Math.sqrt(at + 0.5) * Math.cos(at * GOLDEN_ANGLE), Math.sqrt(at + 0.5) * Math.sin(at * GOLDEN_ANGLE)];
const clamp = (value, size) => Math.min(Math.max(value, MARGIN / 2), size - MARGIN / 2);

// Points in the plane whose distances are nearest to those given (stress majorisation). The start fixes the rotation.
function flatten(distances, points) {
  for (let turn = 0; turn < 200; turn++) {
    points = points.map(([x, y], a, all) => {
      const next = [0, 0];
      all.forEach(([u, v], b) => {
        const pull = distances[a][b] / (Math.hypot(x - u, y - v) || Infinity) / all.length;
        next[0] += pull * (x - u);
        next[1] += pull * (y - v);
      });
      return next;
    });
  }
  return points;
}

// A start for that, with the two farthest landmarks on the level: each point by its distances to far-apart pivots.
function roughly(distances) {
  const greatest = (values) => values.indexOf(Math.max(...values));
  const left = greatest(distances[0]);
  const right = greatest(distances[left]);
  const top = greatest(distances.map((row) => row[left] + row[right]));
  return distances.map((row, at) => [row[left] - row[right] + 0.01 * spiral(at)[0], row[top] / 2 + 0.01 * spiral(at)[1]]);
}

// The landmarks' places before and after, on one scale.
function maps({ distances_before: before, distances_after: after }) {
  const known = before ?? after;
  if (!known) return [[], []];
  const first = flatten(known, roughly(known));
  const both = [first, before && after ? flatten(after, first) : first];
  const [xs, ys] = [0, 1].map((axis) => both.flat().map((point) => point[axis]));
  const [wide, tall] = [xs, ys].map((values) => Math.max(...values) - Math.min(...values));
  const [midX, midY] = [xs, ys].map((values) => (Math.max(...values) + Math.min(...values)) / 2);
  const scale = Math.min((WIDTH - 2 * MARGIN) / wide, (HEIGHT - 2 * MARGIN) / tall, 1e3);
  return both.map((points) => points.map(([x, y]) => [WIDTH / 2 + scale * (x - midX), HEIGHT / 2 + scale * (y - midY)]));
}

// A host keeps to its landmark. One without a landmark settles among its peers, clear of the others.
function placeHosts(picture, map) {
  const hosts = new Map(
    picture.hosts.map((entry, at) => {
      const home = map[entry.landmark];
      const [x, y] = home ?? [WIDTH / 2, HEIGHT / 2];
      const [dx, dy] = spiral(at);
      return [entry.host, { ...entry, home, x: x + dx * (home ? 0.1 : 12), y: y + dy * (home ? 0.1 : 12) }];
    }),
  );
  const links = [...picture.before, ...picture.after].map(({ src, dst }) => [hosts.get(src), hosts.get(dst)]);
  const room = Math.min(0.55 * Math.sqrt((WIDTH * HEIGHT) / hosts.size), 110);
  const part = (host, other, wanted, share) => {
    const apart = Math.hypot(host.x - other.x, host.y - other.y) || 1;
    host.x += ((host.x - other.x) / apart) * (wanted - apart) * share;
    host.y += ((host.y - other.y) / apart) * (wanted - apart) * share;
  };
  for (let heat = 1; heat > 0; heat -= 1 / 150) {
    for (const [a, b] of links) for (const [host, other] of [[a, b], [b, a]]) if (!host.home) part(host, other, 110, 0.06 * heat);
    for (const host of hosts.values()) {
      if (host.home) part(host, { x: host.home[0], y: host.home[1] }, 0, 0.1 * heat);
      for (const other of hosts.values()) {
        const wanted = host.home ? 12 + 4 * (host.blamed + other.blamed) : room;
        if (other !== host && Math.hypot(host.x - other.x, host.y - other.y) < wanted) part(host, other, wanted, 0.25 * heat);
      }
      [host.x, host.y] = [clamp(host.x, WIDTH), clamp(host.y, HEIGHT)];
    }
  }
  return [...hosts.values()];
}

// Names as many hosts as fit, the blamed first. The others have their name on hover.
function label(svg, hosts) {
  const taken = hosts.map(({ x, y, blamed }) => [x, y, blamed ? 8 : 3, blamed ? 8 : 3]);
  let spare = hosts.length > 24 ? 0 : 12;
  for (const { host, x, y, blamed } of hosts) {
    if (!blamed && spare <= 0) break;
    const text = host.length > LONGEST_LABEL ? `${host.slice(0, LONGEST_LABEL - 1)}…` : host;
    const [half, gap] = [3.05 * text.length, blamed ? 11 : 6];
    const box = [[x + gap + half, y], [x - gap - half, y], [x, y - gap - 5], [x, y + gap + 5]].find(
      ([u, v]) => u > half && u < WIDTH - half && taken.every(([a, b, wide, tall]) => Math.abs(a - u) >= wide + half || Math.abs(b - v) >= tall + 5),
    );
    if (!box) continue;
    taken.push([...box, half + 2, 6]);
    spare -= !blamed;
    shape(svg, "text", { x: box[0] - half, y: box[1], class: blamed ? "blamed" : "" }, text);
  }
}

// `ranks` lists the hosts, most to blame first.
function drawPicture(holder, picture, ranks) {
  const places = maps(picture);
  if (!picture.hosts.length && !places[0].length) return;
  const placed = placeHosts(picture, places[0]);
  $(".key.landmark", holder).hidden = !places[0].length;
  const heights = [...placed.map(({ y }) => y), ...places.flat().map(([, y]) => y)];
  const [top, bottom] = [Math.min(...heights) - MARGIN, Math.max(...heights) + MARGIN];
  $$("svg", holder).forEach((svg, side) => {
    const [map, links] = [places[side], side ? picture.after : picture.before];
    const linked = new Set(links.flatMap(({ src, dst }) => [src, dst]));
    const hosts = placed
      .filter(({ host, blamed }) => blamed || linked.has(host))
      .map((host) => {
        const [dx, dy] = host.home ? map[host.landmark].map((value, axis) => value - host.home[axis]) : [0, 0];
        return { ...host, x: host.x + dx, y: host.y + dy, rank: ranks.indexOf(host.host) + 1 };
      })
      .sort((a, b) => b.blamed - a.blamed || a.rank - b.rank);
    const named = new Map(hosts.map((host) => [host.host, host]));
    svg.setAttribute("viewBox", `0 ${top} ${WIDTH} ${bottom - top}`);
    map.forEach(([cx, cy], at) => {
      const { host, size } = picture.landmarks[at];
      shape(shape(svg, "circle", { cx, cy, r: Math.min(5 + 1.6 * Math.sqrt(size), 20), class: "landmark" }), "title", {}, `${plural(size, "host")} like ${host}`);
    });
    for (const { src, dst, suspect } of links) {
      const [a, b] = [named.get(src), named.get(dst)];
      shape(svg, "line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y, class: suspect ? "suspect" : "" });
    }
    for (const { host, x, y, blamed, rank } of hosts.toReversed()) {
      shape(shape(svg, "circle", { cx: x, cy: y, r: blamed ? 8.5 : 3.8, class: blamed ? "blamed" : "" }), "title", {}, host);
      if (blamed && rank) shape(svg, "text", { x, y, class: "rank" }, rank);
    }
    label(svg, hosts);
  });
  holder.hidden = false;
}
