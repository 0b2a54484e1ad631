// The cover's fractions along the route and at the slider. Classes always keep their order.
const FRACTION_MARGIN = { l: 50, r: 10, t: 2, b: 22 }, MOST_BINS = 500;

function sharesAt(point) {
  const { classes, shares } = sourceArea();
  return classes.map((_, n) => shares[point * classes.length + n] / data.wholeShare);
}

function drawFractions() {
  const count = state.last - state.first + 1, bins = Math.min(count, MOST_BINS), { classes } = sourceArea();
  const edges = Array.from({ length: bins + 1 }, (_, bin) => state.first + Math.floor(bin * count / bins));
  const middles = edges.slice(1).map((end, bin) => (edges[bin] + end - 1) / 2), points = middles.map(Math.round);
  const means = classes.map(() => new Array(bins).fill(0));
  for (let bin = 0; bin < bins; bin++) {
    for (let point = edges[bin]; point < edges[bin + 1]; point++) {
      sharesAt(point).forEach((share, n) => means[n][bin] += share / (edges[bin + 1] - edges[bin]));
    }
  }
  const traces = classes.map((own, n) => ({
    x: middles, y: means[n], name: asText(data.classes[own].name), stackgroup: "cover", mode: "none", fillcolor: data.classes[own].colour,
  }));
  const sensor = variables[state.sensor];
  if (sensor) traces.push({ x: middles, y: points.map(point => sensor.values[point]), yaxis: "y2", mode: "lines", line: { color: "#1d232a", width: 1 } });
  if (data.map) {
    const colorscale = CLUSTER_COLOURS.map((colour, n) => [n / (CLUSTER_COLOURS.length - 1), colour]);
    traces.push({ type: "heatmap", x: middles, z: [points.map(clusterOf)], yaxis: "y3", zmin: 1, zmax: CLUSTER_COLOURS.length, colorscale, showscale: false });
  }
  const runs = data.runs.filter(run => run.first >= state.first && run.last <= state.last);
  const marks = runs.length > 1 ? runs.map(run => run.first) : [0, 1, 2, 3, 4].map(n => state.first + Math.floor(n * count / 5));
  const ticktext = marks.map(point => runs.length > 1 ? asText(runOf(point).name) : `${Math.round(distances[point])} m`);
  return plot("fractions", traces, {
    margin: FRACTION_MARGIN,
    xaxis: { range: [state.first, state.last], tickvals: marks, ticktext, ticks: "outside", tickangle: 0, zeroline: false },
    yaxis: { domain: [0, 0.58], range: [0, 1], tickformat: ".0%", dtick: 0.5 },
    yaxis2: { domain: [0.63, 0.9], nticks: 3, ticksuffix: ` ${asText(sensor?.unit ?? "")}`, zeroline: false },
    yaxis3: { domain: [0.92, 1], tickvals: [0], ticktext: ["cluster"], ticks: "" },
  }, { staticPlot: true });
}

function listClasses() {
  byId("classes").replaceChildren(...data.classes.map(own =>
    element("li", {}, swatch(own.colour), own.name, own.output = element("output"))));
}

const plotWidth = () => byId("fractions").clientWidth - FRACTION_MARGIN.l - FRACTION_MARGIN.r;
const pointUnder = x => Math.round(state.first + (x - FRACTION_MARGIN.l) / plotWidth() * (state.last - state.first));

function showFractions() {
  const along = (state.point - state.first) / (state.last - state.first || 1);
  byId("cursor").style.transform = `translateX(${FRACTION_MARGIN.l + along * plotWidth() - 1}px)`;
  const values = sharesAt(state.point), classes = sourceArea().classes.map(own => data.classes[own]);
  for (const own of data.classes) {
    const share = values[classes.indexOf(own)];
    own.output.value = share ? `${(100 * share).toFixed(1)} %` : "";
  }
  return plot("pie", [{
    type: "pie", values, labels: classes.map(own => own.code), marker: { colors: classes.map(own => own.colour) },
    sort: false, direction: "clockwise", textinfo: "none",
  }], {}, { staticPlot: true });
}
