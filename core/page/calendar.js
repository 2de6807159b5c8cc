// Hours, days and months on the clock that the page shows.
import { clock, DAY, dateOf, HOUR, MONTH, monthOf, timeFormat, timeOf, WEEK, yearOf } from "page/format.js";

const QUARTER = 900; // every zone's hours and days start on one
const TICKS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR];
const MONTHS_APART = [1, 2, 3, 6, 12, 24, 60, 120, 600];
const offsets = new Map();

function measuredOffset(time) {
  const key = `${time} ${clock.zone}`;
  if (!offsets.has(key)) {
    const said = timeFormat({ timeZoneName: "longOffset" }, "en").format(time * 1000);
    const [, sign, hours, minutes] = said.match(/GMT([+−-])(\d+):(\d+)/) ?? ["", "+", 0, 0];
    offsets.set(key, (sign === "+" ? 60 : -60) * (60 * Number(hours) + Number(minutes)));
  }
  return offsets.get(key);
}

/** Seconds ahead of UTC. Asking is slow, so a day that ends as it began is taken to have no change. */
function offsetAt(time) {
  const day = time - (time % DAY);
  const offset = measuredOffset(day);
  return offset === measuredOffset(day + DAY) ? offset : measuredOffset(time - (time % QUARTER));
}

const local = (time) => time + offsetAt(time);
const localDay = (time) => Math.floor(local(time) / DAY);
const localDate = (time) => new Date(1000 * local(time));

/** With its offset, as `iso` in periods.py writes it. */
export function isoTime(time) {
  const offset = offsetAt(time);
  const size = new Date(1000 * Math.abs(offset)).toISOString().slice(11, 16);
  return localDate(time).toISOString().slice(0, 19) + (offset ? `${offset > 0 ? "+" : "-"}${size}` : "Z");
}

/** The edges of the steps from `start` to `end`, as `cut` in periods.py gives them. */
export function cut(start, end, step) {
  const monday = localDay(start) - ((localDay(start) + 3) % 7);
  function isEdge(time) {
    if (step < DAY) return step < HOUR || local(time) % step === 0;
    const day = localDay(time);
    if (day === localDay(time - QUARTER)) return false;
    return step === MONTH ? localDate(time).getUTCDate() === 1 : (day - monday) % (step / DAY) === 0;
  }
  const [edges, apart] = [[start], step < HOUR ? step : QUARTER];
  for (let time = start - (start % apart) + apart; time < end; time += apart)
    if (isEdge(time)) edges.push(time);
  return [...edges, end];
}

/** At most about `most` round times and their names. The first, and each that starts a larger unit, names that too. */
export function ticks(start, end, most) {
  const length = end - start;
  const every =
    TICKS.find((tick) => length / tick <= most) ??
    [DAY, WEEK].find((tick) => length / tick <= 3 * most) ??
    MONTH;
  let times = cut(start - 1, end, every).slice(1, -1);
  if (every === MONTH) {
    const apart = MONTHS_APART.find((months) => times.length / months <= most) ?? 1;
    const months = (time) => 12 * localDate(time).getUTCFullYear() + localDate(time).getUTCMonth();
    times = times.filter((time) => months(time) % apart === 0);
  } else times = times.filter((_, index) => index % Math.ceil(times.length / (most + 1)) === 0);
  const [name, larger] =
    every < DAY ? [(time) => timeOf(time, every < 60), dateOf] : [every === MONTH ? monthOf : dateOf, yearOf];
  const isNew = (time, index) => !index || larger(time) !== larger(times[index - 1]);
  return times.map((time, index) => [time, name(time), isNew(time, index) ? larger(time) : ""]);
}
