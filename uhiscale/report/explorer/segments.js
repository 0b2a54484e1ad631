// Parallel coordinates with their brushes, the map of nodes, and Sammon's mapping.
const PARALLEL_MARGIN = { l: 70, r: 70, t: 18, b: 46 }, MOST_LINES = 400;

function drawParallel() {
  const axes = parallelAxes(), isChosen = brushTest(), chosen = [], others = [];
  for (let point = state.first; point <= state.last; point++) (isChosen(point) ? chosen : others).push(point);
  byId("chosen").value = `${chosen.length.toLocaleString("en")} points${chosen.length > MOST_LINES ? `, ${MOST_LINES} drawn` : ""}`;
  const some = (points, most) => points.length <= most ? points : Array.from({ length: most }, (_, n) => points[Math.floor(n * points.length / most)]);
  const lines = (points, color) => ({
    x: points.flatMap(() => [...axes.keys(), null]),
    y: points.flatMap(point => [...axes.map(axis => axis.scaled(point)), null]),
    mode: "lines", line: { color, width: 0.4, simplify: false },
  });
  const drawn = some(chosen, MOST_LINES), colours = [...new Set(drawn.map(clusterColour))];
  const traces = colours.map(colour => lines(drawn.filter(point => clusterColour(point) === colour), colour ?? "#5a6571"));
  const label = (x, y, yanchor, text) => ({ x, y, yanchor, text, showarrow: false });
  return plot("parallel", [lines(some(others, MOST_LINES / 2), DIMMED), ...traces], {
    margin: PARALLEL_MARGIN,
    xaxis: { visible: false, range: [0, axes.length - 1 || 1] },
    yaxis: { visible: false, range: [0, 1] },
    shapes: axes.map((_, x) => ({ type: "line", x0: x, x1: x, y0: 0, y1: 1, line: { color: "#1d232a", width: 1 } })),
    annotations: axes.flatMap((axis, x) => [
      label(x, 1, "bottom", `${+number(axis.high)} ${asText(axis.unit)}`),
      label(x, 0, "top", `${+number(axis.low)}<br><b>${asText(axis.name).replace(", ", ",<br>")}</b>`),
    ]),
  }, { staticPlot: true });
}

function parallelFrame() {
  const { clientWidth, clientHeight } = byId("parallel"), { l, r, t, b } = PARALLEL_MARGIN;
  return { left: l, top: t, height: clientHeight - t - b, step: (clientWidth - l - r) / (parallelAxes().length - 1 || 1) };
}

// A click without a drag clears the axis.
function brush(here, start) {
  const { left, top, height, step } = parallelFrame();
  const axis = clamp(Math.round((start.x - left) / step), 0, parallelAxes().length - 1);
  const range = [here, start].map(({ y }) => clamp(1 - (y - top) / height, 0, 1)).sort((a, b) => a - b);
  if (Math.abs(here.y - start.y) < 3) state.brushes.delete(axis);
  else state.brushes.set(axis, range);
  showBrushes();
}

function showBrushes() {
  const { left, top, height, step } = parallelFrame();
  document.querySelectorAll(".brush").forEach(own => own.remove());
  for (const [axis, [low, high]] of state.brushes) {
    const style = `left: ${left + axis * step}px; top: ${top + (1 - high) * height}px; height: ${(high - low) * height}px`;
    byId("brushes").append(element("div", { className: "brush", style }));
  }
}

function drawNodes() {
  const { shape: [rows, columns], colours, sammon: [x, y], values, variables: names } = data.map;
  const partition = data.map.partitions[state.clusters], borders = partition.map(cluster => CLUSTER_COLOURS[cluster - 1]);
  const text = values.map((own, node) => [`cluster ${partition[node]}`, ...own.map((value, n) => `${asText(names[n])} ${value}`)].join("<br>"));
  const side = Math.min(byId("nodes").clientWidth / columns, byId("nodes").clientHeight / rows);
  const marks = (marker, border) => ({ mode: "markers", text, hoverinfo: "text", marker: { color: colours, line: { color: borders, width: border }, ...marker } });
  const hidden = { visible: false, fixedrange: true };
  const lattice = { x: colours.map((_, node) => node % columns), y: colours.map((_, node) => -Math.floor(node / columns)) };
  return Promise.all([
    plot("nodes", [{ ...lattice, ...marks({ symbol: "square", size: 0.84 * side }, 0.13 * side) }], {
      xaxis: { ...hidden, range: [-0.5, byId("nodes").clientWidth / side - 0.5] },
      yaxis: { ...hidden, range: [0.5 - byId("nodes").clientHeight / side, 0.5] },
    }),
    plot("sammon", [{ x, y, ...marks({ size: 7 }, 1) }], { xaxis: hidden, yaxis: { ...hidden, scaleanchor: "x" } }),
  ]);
}
