// The controls, and what each of them redraws.
function moveTo(point) {
  byId("slider").value = state.point = clamp(point, state.first, state.last);
  const pie = showFractions();
  drawSourceArea();
  showReadings();
  return pie;
}

async function showRun() {
  const { first, last } = data.runs[byId("run").value] ?? { first: 0, last: xs.length - 1 };
  Object.assign(state, { first, last, point: first });
  Object.assign(byId("slider"), { min: first, max: last });
  await drawMap();
  await Promise.all([drawFractions(), drawParallel(), moveTo(first)]);
}

function showChosen() {
  showBrushes();
  drawWall();
  drawParallel();
}

function offer(id, options, value, onchange) {
  byId(id).append(...options.map(([text, own]) => new Option(text, own)));
  Object.assign(byId(id), { value, onchange }).parentElement.hidden = options.length === 0;
}

async function start() {
  listRibbons();
  listClasses();
  offer("run", [["all", "all"], ...data.runs.map((run, n) => [run.name, n])], "all", showRun);
  offer("sensor", variables.map((own, n) => [own.name, n]), 0, event => {
    state.sensor = +event.target.value;
    drawFractions();
    moveTo(state.point);
  });
  offer("clusters", Object.keys(data.map?.partitions ?? {}).map(count => [count, count]), state.clusters, event => {
    state.clusters = +event.target.value;
    state.brushes.delete(variables.length);
    [drawNodes, drawFractions, showChosen, showReadings].forEach(draw => draw());
  });
  document.querySelectorAll(".of-map").forEach(own => own.hidden = !data.map);
  document.querySelector("footer").hidden = !parallelAxes().length;
  if (data.total > xs.length) byId("thinned").textContent = `${xs.length} of ${data.total} points are shown.`;

  await showRun();
  if (data.map) await drawNodes();

  byId("slider").oninput = event => moveTo(+event.target.value);
  byId("clear").onclick = () => { state.brushes.clear(); showChosen(); };
  onDrag(byId("fractions"), ({ x }) => moveTo(pointUnder(x)));
  onDrag(byId("brushes"), brush, showChosen);
  const map = byId("map");
  map.on("plotly_relayouting", followMap);
  map.on("plotly_relayout", () => followMap());
  map.addEventListener("click", event => {
    const box = map.getBoundingClientRect();
    moveTo(nearestPoint(event.clientX - box.left, event.clientY - box.top) ?? state.point);
  });
  addEventListener("resize", () => { showBrushes(); moveTo(state.point); });
  document.body.dataset.ready = "true";
}

start();
