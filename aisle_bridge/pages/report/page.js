// The plots' cursor follows the video, and a click on a plot moves the video there.
const video = document.querySelector("video");
if (video) {
  const length = video.dataset.seconds;
  video.addEventListener("timeupdate", () => {
    for (const line of document.querySelectorAll(".now")) {
      const x = (video.currentTime / length) * line.ownerSVGElement.viewBox.baseVal.width;
      line.setAttribute("transform", `translate(${x})`);
    }
  });
  for (const plot of document.querySelectorAll("svg")) {
    plot.addEventListener("click", (click) => {
      const box = plot.getBoundingClientRect();
      video.currentTime = ((click.clientX - box.left) / box.width) * length;
    });
  }
}
