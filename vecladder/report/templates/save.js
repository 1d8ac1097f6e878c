// The page holds each chart once, as an SVG; the browser draws the PNG from it.
for (const button of document.querySelectorAll(".save button")) {
  button.addEventListener("click", () => {
    const figure = button.closest("figure");
    const image = figure.querySelector("img");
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
