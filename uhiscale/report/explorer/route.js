// The cover map, the wall of ribbons beside the route, and the source area at the slider.
const RIBBON_PX = 4, STEP_PX = 2, TURN_STEPS = 5, BREAK_M = 200;
// From metres to the map's pixels.
let view;

async function drawMap() {
  let [west, east, south, north] = [Infinity, -Infinity, Infinity, -Infinity];
  for (let point = state.first; point <= state.last; point++) {
    [west, east] = [Math.min(west, xs[point]), Math.max(east, xs[point])];
    [south, north] = [Math.min(south, ys[point]), Math.max(north, ys[point])];
  }
  const { clientWidth: width, clientHeight: height } = byId("map");
  const metres = 1.2 * Math.max((east - west + 50) / width, (north - south + 50) / height);
  const around = (low, high, pixels) => [-1, 1].map(side => (low + high + side * metres * pixels) / 2);
  const { png, width: sizex, height: sizey } = data.picture;
  await plot("map", [{ x: [], y: [] }], {
    dragmode: "pan", hovermode: false, paper_bgcolor: "#f2f4f6", plot_bgcolor: "#f2f4f6",
    xaxis: { visible: false, range: around(west, east, width) },
    yaxis: { visible: false, range: around(south, north, height), scaleanchor: "x" },
    images: [{ source: `data:image/png;base64,${png}`, xref: "x", yref: "y", x: 0, y: 0, sizex, sizey, sizing: "stretch", layer: "below", opacity: 0.45 }],
  }, { scrollZoom: true, doubleClick: false });
  followMap();
}

// `moving` holds the ranges while the user is still dragging.
function followMap(moving = {}) {
  const map = byId("map"), range = axis => [0, 1].map(end => moving[`${axis}.range[${end}]`] ?? map.layout[axis].range[end]);
  const [west, east] = range("xaxis"), [, north] = range("yaxis"), scale = map.clientWidth / (east - west);
  view = { scale, x: metres => (metres - west) * scale, y: metres => (north - metres) * scale };
  const length = 10 ** Math.floor(Math.log10(250 / scale));
  byId("scale").style.width = `${length * scale}px`;
  byId("scale").textContent = length < 1000 ? `${length} m` : `${length / 1000} km`;
  drawWall();
  drawSourceArea();
}

// Unbroken stretches of the route in view, each as points a few pixels apart.
function stretches(width, height) {
  const found = [];
  for (const run of data.runs) {
    let last;
    for (let point = Math.max(run.first, state.first); point <= Math.min(run.last, state.last); point++) {
      const here = { point, x: view.x(xs[point]), y: view.y(ys[point]) };
      const usualStep = distances[run.last] / (run.last - run.first);
      if (distances[point] - distances[point - 1] > Math.max(BREAK_M, 10 * usualStep)) last = undefined;
      if (last && Math.hypot(here.x - last.x, here.y - last.y) < STEP_PX) continue;
      const isFar = ({ x, y }) => x < -width || y < -height || x > 2 * width || y > 2 * height;
      if (!last || (isFar(last) && isFar(here))) found.push([]);
      found.at(-1).push(last = here);
    }
  }
  return found.filter(stretch => stretch.length > 1);
}

// The wall lies flat on the left of the way, so that it shows whichever way the route runs.
function drawWall() {
  const canvas = byId("wall"), { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d"), isChosen = brushTest(), route = stretches(width, height);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineCap = pen.lineJoin = "round";
  for (const stretch of route) {
    stretch.forEach((here, n) => {
      const reach = Math.hypot(stretch[1].x - stretch[0].x, stretch[1].y - stretch[0].y) > 4 * STEP_PX ? 1 : TURN_STEPS;
      const from = stretch[Math.max(n - reach, 0)], to = stretch[Math.min(n + reach, stretch.length - 1)];
      const length = Math.hypot(to.x - from.x, to.y - from.y) || 1;
      here.left = [(to.y - from.y) / length, (from.x - to.x) / length];
    });
  }
  const ribbon = (offset, lineWidth, colourOf) => {
    const paths = new Map(), placeOf = ({ x, y, left }) => [x + offset * left[0], y + offset * left[1]];
    for (const stretch of route) {
      let previous;
      for (let n = 1; n < stretch.length; n++) {
        const colour = colourOf(stretch[n].point);
        if (!paths.has(colour)) paths.set(colour, new Path2D());
        if (n === 1 || colour !== previous) paths.get(colour).moveTo(...placeOf(stretch[n - 1]));
        paths.get(previous = colour).lineTo(...placeOf(stretch[n]));
      }
    }
    paths.delete(undefined);
    for (const [strokeStyle, path] of paths) Object.assign(pen, { strokeStyle, lineWidth }).stroke(path);
  };
  const colours = [...variables.filter(own => own.onWall).map(own => own.colour), ...data.map ? [clusterColour] : []];
  ribbon(1 + colours.length * RIBBON_PX / 2, 2 + colours.length * RIBBON_PX, () => "#fff");
  for (let level = colours.length - 1; level >= 0; level--) {
    ribbon(1 + (level + 0.5) * RIBBON_PX, RIBBON_PX - 0.5, point => isChosen(point) ? colours[level](point) : DIMMED);
  }
  ribbon(0, 1.5, () => "#1d232a");
}

function areaAt(point) {
  return sourceArea().followsWind && Number.isNaN(directions[point]) ? data.calm : sourceArea();
}

function drawSourceArea() {
  const x = xs[state.point], y = ys[state.point];
  const angle = ((directions[state.point] || 0) + data.north) * Math.PI / 180, sine = Math.sin(angle), cosine = Math.cos(angle);
  const corners = areaAt(state.point).outline.map(([upwind, across]) =>
    [view.x(x + upwind * sine + across * cosine), view.y(y + upwind * cosine - across * sine)]);
  byId("area").setAttribute("d", `M${corners.join("L")}Z`);
  byId("here").setAttribute("transform", `translate(${view.x(x)} ${view.y(y)})`);
}

function nearestPoint(x, y) {
  let nearest, least = 30;
  for (let point = state.first; point <= state.last; point++) {
    const apart = Math.hypot(view.x(xs[point]) - x, view.y(ys[point]) - y);
    if (apart < least) [nearest, least] = [point, apart];
  }
  return nearest;
}

function listRibbons() {
  for (const own of variables) {
    const box = element("input", { type: "checkbox", checked: own.onWall });
    box.onchange = () => { own.onWall = box.checked; drawWall(); };
    const ramp = element("div", { className: "ramp" }, ...[own.low, own.high].map(end => element("span", {}, number(end))));
    ramp.style.backgroundImage = `linear-gradient(to right, ${own.ramp})`;
    byId("ribbons").append(element("label", {}, box, own.name, own.output = element("output")), ramp);
  }
  byId("ribbons").append(element("label", { className: "of-map" }, "cluster", element("output", { id: "cluster" })));
}

function showReadings() {
  const { point } = state, { isUtc, hasDates } = data.clock;
  for (const own of variables) own.output.value = `${number(own.values[point])} ${own.unit}`;
  byId("cluster").replaceChildren(...clusterOf(point) ? [swatch(clusterColour(point)), clusterOf(point)] : ["–"]);
  const time = Number.isNaN(seconds[point]) ? ""
    : `, ${new Date(seconds[point] * 1000).toISOString().slice(hasDates ? 0 : 11, 19).replace("T", " ")}${isUtc ? " UTC" : ""}`;
  const wind = areaAt(point).followsWind ? `, in wind from ${Math.round(directions[point])}°` : "";
  byId("place").textContent = `Run ${runOf(point).name}, ${Math.round(distances[point])} m${time}: ${areaAt(point).text}${wind}.`;
}
