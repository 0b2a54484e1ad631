// The map viewer. It shows the pictures that the page already holds, placed in metres.
"use strict";

addEventListener("load", () => {
  const byId = id => document.getElementById(id);
  const pictures = document.querySelectorAll("img.layer");
  const layers = JSON.parse(byId("layers").textContent);
  const stage = byId("stage"), swipe = byId("swipe");
  const sides = ["first", "second"].map((id, n) => ({ select: byId(id), pane: stage.children[n] }));
  const shown = () => sides.filter(side => side.layer);
  // From metres to the stage's pixels.
  let view;

  function choose(side) {
    const picture = pictures[side.select.value];
    side.layer = layers[side.select.value];
    side.pane.hidden = !side.layer;
    if (!side.layer) return;
    const { naturalWidth: width, naturalHeight: height } = picture;
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    side.context = canvas.getContext("2d", { willReadFrequently: true });
    side.context.drawImage(picture, 0, 0);
    side.pane.replaceChildren(canvas);
    side.legend = picture.closest(".map").querySelector(".legend").cloneNode(true);
    const [[x, y], [rightX, rightY], [lowX, lowY]] = side.layer.corners;
    side.placement = new DOMMatrix([
      (rightX - x) / width, (rightY - y) / width, (lowX - x) / height, (lowY - y) / height, x, y,
    ]);
  }

  function draw() {
    for (const side of shown()) side.pane.firstChild.style.transform = view.multiply(side.placement);
    swipe.hidden = !sides[1].layer;
    sides[1].pane.style.clipPath = `inset(0 0 0 ${swipe.value}%)`;
    const metres = 10 ** Math.floor(Math.log10(stage.clientWidth / 2 / view.a));
    byId("distance").style.width = `${metres * view.a}px`;
    byId("distance").textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
  }

  function showLayers() {
    sides.forEach(choose);
    byId("legends").replaceChildren(...shown().map(side => side.legend));
  }

  function showWhole() {
    const [[x, y], [right], [, bottom]] = sides[0].layer.corners;
    const scale = Math.min(stage.clientWidth / Math.abs(right - x), stage.clientHeight / Math.abs(bottom - y));
    view = new DOMMatrix().translate(stage.clientWidth / 2, stage.clientHeight / 2)
      .scale(scale).translate(-(x + right) / 2, -(y + bottom) / 2);
    draw();
  }

  function zoom(factor, { x, y } = { x: stage.clientWidth / 2, y: stage.clientHeight / 2 }) {
    view = new DOMMatrix().scale(factor, factor, 1, x, y).multiply(view);
    draw();
  }

  function pointOf(event) {
    const box = stage.getBoundingClientRect();
    return new DOMPoint(event.clientX - box.left, event.clientY - box.top);
  }

  function valueAt(side, point) {
    const { x, y } = point.matrixTransform(view.multiply(side.placement).inverse());
    const [red, green, blue, alpha] = side.context.getImageData(Math.floor(x), Math.floor(y), 1, 1).data;
    const colour = "#" + (red << 16 | green << 8 | blue).toString(16).padStart(6, "0");
    return alpha ? `${side.layer.names[colour]} ${side.layer.units}`.trim() : "no data";
  }

  for (const { select } of sides) {
    layers.forEach((layer, number) => select.add(new Option(layer.title, number)));
    select.onchange = () => { showLayers(); draw(); };
  }
  swipe.oninput = draw;
  byId("in").onclick = () => zoom(2);
  byId("out").onclick = () => zoom(0.5);
  byId("whole").onclick = showWhole;
  stage.onwheel = event => {
    event.preventDefault();
    zoom(2 ** (-event.deltaY / 400), pointOf(event));
  };
  stage.onpointerdown = event => stage.setPointerCapture(event.pointerId);
  stage.onpointermove = event => {
    if (stage.hasPointerCapture(event.pointerId)) {
      view = new DOMMatrix().translate(event.movementX, event.movementY).multiply(view);
      draw();
    }
    byId("value").textContent = shown().map(side => valueAt(side, pointOf(event))).join(" | ");
  };

  byId("viewer").hidden = false;
  showLayers();
  showWhole();
});
