// The page reads in full without this script, which adds saving and smooths two controls.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// The page holds each chart once, as an SVG. It is saved in its light colours.
for (const button of all(".save button")) {
  button.parentElement.hidden = false;
  button.addEventListener("click", async () => {
    const figure = button.closest("figure");
    const [kind, content] = figure.querySelector("img").src.split(",");
    const image = new Image();
    image.src = `${kind},${btoa(atob(content).replace(/<style id="dark">.*?<\/style>/, ""))}`;
    await image.decode();
    const link = document.createElement("a");
    link.download = `${figure.dataset.name}.${button.value}`;
    link.href = button.value === "svg" ? image.src : asPng(image);
    link.click();
  });
}

function asPng(image) {
  const canvas = document.createElement("canvas");
  canvas.width = 1600;
  canvas.height = Math.round((1600 * image.naturalHeight) / image.naturalWidth);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

// Tab reaches a chart once; the arrow keys then move along it, until the mouse takes over.
for (const plot of all(".plot")) {
  const zones = all(".zone", plot);
  for (const zone of zones.slice(1)) zone.tabIndex = -1;
  plot.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    zones[zones.indexOf(event.target) + step]?.focus();
    if (event.key === "Escape") event.target.blur();
  });
  plot.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse") plot.querySelector(":focus")?.blur();
  });
}

document.addEventListener("click", (event) => {
  if (!event.target.closest(".menu summary")) all(".menu").forEach((menu) => (menu.open = false));
});
