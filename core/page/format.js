// Numbers and times, as a reader wants them.

export const LABELS = ["negative", "neutral", "positive"];
export const DAY = 86400;
export const FEW = 30; // labelled tweets, under which a share says little
export const clock = { zone: Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC" };

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const number = (value) => Math.round(value).toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const signed = (value) =>
  (Math.round(value) > 0 ? "+" : Math.round(value) < 0 ? "−" : "") + number(Math.abs(value));
export const topicName = (name) => (name === "all" ? "All tweets" : name);

/** What follows from counts of negative, neutral, positive and skipped tweets. Margins hold 95% of the time. */
export function measure(counts) {
  const [negative, , positive] = counts;
  const labelled = sum(counts.slice(0, 3));
  // With one more tweet of each label, so that three tweets that agree do not look certain.
  const padded = labelled + 3;
  const [down, up] = [(negative + 1) / padded, (positive + 1) / padded];
  return {
    tweets: sum(counts),
    labelled,
    few: labelled < FEW,
    shares: counts.slice(0, 3).map((count) => count / (labelled || 1)),
    shareMargins: counts
      .slice(0, 3)
      .map((count) => 1.96 * Math.sqrt(((count + 1) * (padded - count - 1)) / padded ** 3)),
    net: labelled ? (100 * (positive - negative)) / labelled : null,
    netMargin: 196 * Math.sqrt((up + down - (up - down) ** 2) / padded),
  };
}

const formats = new Map();
function timeFormat(parts, locale) {
  const key = JSON.stringify([parts, locale, clock.zone]);
  if (!formats.has(key))
    formats.set(key, new Intl.DateTimeFormat(locale, { ...parts, timeZone: clock.zone }));
  return formats.get(key);
}

const DATE = { month: "short", day: "numeric" };
const MINUTES = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const SECONDS = { ...MINUTES, second: "2-digit" };
export const seconds = (iso) => Date.parse(iso) / 1000;
export const dateOf = (time) => timeFormat(DATE).format(time * 1000);
export const timeOf = (time, exact) => timeFormat(exact ? SECONDS : MINUTES).format(time * 1000);
export const moment = (time, exact) => `${dateOf(time)}, ${timeOf(time, exact)}`;
export const fullDate = (time) => timeFormat({ ...DATE, year: "numeric" }).format(time * 1000);

export function secondOfDay(time) {
  const [hour, minute, second] = timeFormat(SECONDS, "en")
    .format(time * 1000)
    .split(":")
    .map(Number);
  return hour * 3600 + minute * 60 + second;
}

export function stretch(start, end) {
  const oneDay = fullDate(start) === fullDate(end - 1);
  const day = end - start > 300 * DAY ? fullDate : dateOf;
  if (end - start > 20 * DAY || !(secondOfDay(start) || secondOfDay(end)))
    return oneDay ? day(start) : `${day(start)} – ${day(end - 1)}`;
  const exact = end - start < 600 && Boolean(start % 60 || end % 60);
  return `${moment(start, exact)} – ${(oneDay ? timeOf : moment)(end, exact)}`;
}

export function duration(length) {
  const units = Object.entries({ week: 7 * DAY, day: DAY, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, size]) => length % size === 0 || length > 10 * size) ?? ["second", 1];
  return length === size ? unit : plural(length / size, unit);
}
