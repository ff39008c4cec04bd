// Many dots on a canvas, for charts and maps alike.

import { clamp } from "../ui/numbers.js";

/**
 * The more are in view, the smaller they get, and a pixel takes only one.
 * @param {CanvasRenderingContext2D} context
 * @param {import("../map/viewport.js").View} view
 * @param {ArrayLike<number>[]} points Their x and their y.
 * @param {{ colour: string | ((index: number) => string), rim?: string, cover: number, largest: number }} style
 *   Together they take about the share `cover` of the view.
 */
export function drawDots(context, { box: [west, south, east, north], width, height }, [xs, ys], style) {
  const [taken, across] = [new Uint8Array(Math.ceil(width) * Math.ceil(height)), Math.ceil(width)];
  const shown = [];
  for (let index = 0; index < xs.length; index++) {
    const x = (width * (xs[index] - west)) / (east - west);
    const y = (height * (north - ys[index])) / (north - south);
    if (!(x >= 0 && x < width && y >= 0 && y < height) || taken[(y | 0) * across + (x | 0)]) continue;
    taken[(y | 0) * across + (x | 0)] = 1;
    shown.push({ x, y, index });
  }
  const { colour, rim, cover, largest } = style;
  const wanted = Math.sqrt((cover * width * height) / (Math.PI * shown.length));
  const radius = clamp(wanted, 0.6, largest);
  Object.assign(context, { strokeStyle: rim, lineWidth: 0.8, globalAlpha: Math.min(1, (wanted / radius) ** 2) });
  if (typeof colour === "string") context.fillStyle = colour;
  for (const { x, y, index } of shown) {
    if (typeof colour !== "string") context.fillStyle = colour(index);
    if (radius < 1.3) {
      context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      continue;
    }
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
    if (rim && radius > 2) context.stroke();
  }
  context.globalAlpha = 1;
}
