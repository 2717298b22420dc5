import type { Point } from './rate.js';
import { range, whole } from './tools.js';

const [LEFT, RIGHT, TOP, BOTTOM] = [70, 520, 40, 260];
const SERIES = [
  ['empty', 'empty handler', '#777777'],
  ['mutate', '/mutate', '#0b62a4'],
  ['validate', '/validate', '#c2570c'],
] as const;

/** Rate against node count, as SVG. */
export function chart(points: Point[]): string {
  const step = 5000;
  const steps = Math.ceil(Math.max(...points.flatMap((point) => SERIES.map(([key]) => point[key]))) / step);
  const x = (index: number) => LEFT + ((RIGHT - LEFT) * index) / (points.length - 1);
  const y = (rate: number) => Math.round(BOTTOM - ((BOTTOM - TOP) * rate) / (steps * step));
  const text = (at: number[], anchor: string, words: string, fill = '#222222') =>
    `<text x="${at[0]}" y="${at[1]}" text-anchor="${anchor}" fill="${fill}">${words}</text>`;

  const grid = range(steps + 1, (index) => index * step).flatMap((rate) => [
    `<path d="M${LEFT} ${y(rate)}H${RIGHT}" stroke="#dddddd"/>`,
    text([LEFT - 8, y(rate) + 4], 'end', whole(rate)),
  ]);
  const lines = SERIES.flatMap(([key, label, colour], row) => [
    `<polyline fill="none" stroke="${colour}" stroke-width="2.5" points="${points.map((point, index) => `${x(index)},${y(point[key])}`).join(' ')}"/>`,
    text([RIGHT + 14, TOP + 60 + row * 20], 'start', label, colour),
  ]);
  return [
    '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="310" font-family="sans-serif" font-size="13">',
    '<rect width="640" height="310" fill="#ffffff"/>',
    text([LEFT, 22], 'start', 'Reviews a second'),
    ...grid,
    ...points.map(({ nodes }, index) => text([x(index), BOTTOM + 20], 'middle', whole(nodes))),
    text([(LEFT + RIGHT) / 2, BOTTOM + 40], 'middle', 'Nodes'),
    ...lines,
    '</svg>\n',
  ].join('\n');
}
