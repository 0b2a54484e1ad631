// The data, what the user has chosen, and what every view shares.
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function unpacked(text, Type = Float32Array) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Type(bytes.buffer);
}

const [xs, ys, distances, directions] = [data.x, data.y, data.distances, data.directions].map(own => unpacked(own));
const seconds = unpacked(data.seconds, Float64Array);
const nodes = data.map && unpacked(data.map.nodes, Int16Array);
const areas = data.areas.map(area => ({ ...area, shares: unpacked(area.shares, Uint16Array) }));

const CLUSTER_COLOURS = [
  "#1f78b4", "#33a02c", "#ffbf00", "#e31a1c", "#6a3d9a", "#17becf",
  "#f781bf", "#b15928", "#b2df8a", "#cab2d6", "#808000", "#404040",
];
const RAMPS = {
  warmth: ["#313695", "#74add1", "#ffffbf", "#f46d43", "#a50026"],
  other: ["#ffffd9", "#c7e9b4", "#41b6c4", "#225ea8", "#081d58"],
};
const SHADES = 24, DIMMED = "#c9ced4";

function shadesOf(ramp) {
  const stops = ramp.map(colour => [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16)));
  return Array.from({ length: SHADES }, (_, shade) => {
    const place = (shade + 0.5) / SHADES * (stops.length - 1), below = Math.floor(place);
    return `rgb(${stops[below].map((own, n) => Math.round(own + (stops[below + 1][n] - own) * (place - below)))})`;
  });
}

const variables = data.variables.map((own, number) => {
  const values = unpacked(own.values), ramp = own.kind.includes("temperature") ? RAMPS.warmth : RAMPS.other;
  let low = Infinity, high = -Infinity;
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  const scaled = point => (values[point] - low) / (high - low || 1), shades = shadesOf(ramp);
  const colour = point => shades[Math.min(Math.floor(scaled(point) * SHADES), SHADES - 1)];
  return { ...own, values, low, high, ramp, scaled, colour, onWall: number < 4 };
});

const state = {
  first: 0, last: xs.length - 1, point: 0, sensor: 0,
  clusters: data.map?.clusters,
  // From an axis of the parallel coordinates to the range of it that is chosen, within 0 to 1.
  brushes: new Map(),
};

const sourceArea = () => areas[variables[state.sensor]?.area ?? 0];
const runOf = point => data.runs.find(run => point <= run.last);
const clusterOf = point => data.map?.partitions[state.clusters][nodes[point]];
const clusterColour = point => CLUSTER_COLOURS[clusterOf(point) - 1];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const number = value => Number.isNaN(value) ? "–" : value.toFixed(Math.abs(value) < 100 ? 2 : 0);

function parallelAxes() {
  const cluster = { name: "cluster", unit: "", low: 1, high: state.clusters, scaled: point => (clusterOf(point) - 1) / (state.clusters - 1 || 1) };
  return data.map ? [...variables, cluster] : variables;
}

function brushTest() {
  const axes = parallelAxes(), brushes = [...state.brushes];
  return point => brushes.every(([axis, [low, high]]) => axes[axis].scaled(point) >= low && axes[axis].scaled(point) <= high);
}

// Plotly reads its labels as HTML.
const asText = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(colour) {
  const made = element("i");
  made.style.background = colour;
  return made;
}

function plot(id, traces, layout, config = {}) {
  const plain = { margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false, font: { family: "system-ui, sans-serif", size: 11 } };
  return Plotly.react(id, traces, { ...plain, ...layout }, { displayModeBar: false, responsive: true, ...config });
}

// Calls `act` with the pointer's place in an element, and where the drag began.
function onDrag(target, act, finish = () => {}) {
  let start;
  const placeOf = event => {
    const box = target.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  };
  target.onpointerdown = event => {
    target.setPointerCapture(event.pointerId);
    act(start = placeOf(event), start);
  };
  target.onpointermove = event => target.hasPointerCapture(event.pointerId) && act(placeOf(event), start);
  target.onpointerup = finish;
}
