// Numbers and times, as a reader wants them.

export const LABELS = ["negative", "neutral", "positive"];
export const [HOUR, DAY, WEEK] = [3600, 86400, 604800];
export const MONTH = 30 * DAY; // as a step, it stands for the calendar's
export const DRAWS = 65536; // each tweet has a random number under this
export const FEW = 30; // labelled tweets, under which a share says little
export const clock = { zone: Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC", withYears: false };

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const number = (value) => Math.round(value).toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const signed = (value) =>
  (Math.round(value) > 0 ? "+" : Math.round(value) < 0 ? "−" : "") + number(Math.abs(value));
export const languageName = (code) => {
  if (code === "und") return "Other languages";
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(code);
  } catch {
    return code; // an older store kept whatever tag a tweet came with
  }
};
/** Counts are of negative, neutral, positive and skipped tweets, and then of floods, which are shown apart. */
export const tweetsIn = (counts) => sum(counts.slice(0, 4));
export const topicName = (name) => (name === "all" ? "All tweets" : name);

/** What follows from counts. Margins hold 95% of the time. */
export function measure(counts) {
  const [negative, , positive] = counts;
  const labelled = sum(counts.slice(0, 3));
  // With one more tweet of each label, so that three tweets that agree do not look certain.
  const padded = labelled + 3;
  const [down, up] = [(negative + 1) / padded, (positive + 1) / padded];
  return {
    tweets: tweetsIn(counts),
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
export function timeFormat(parts, locale) {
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
export const fullDate = (time) => timeFormat({ ...DATE, year: "numeric" }).format(time * 1000);
export const monthOf = (time) => timeFormat({ month: "short" }).format(time * 1000);
export const yearOf = (time) => timeFormat({ year: "numeric" }).format(time * 1000);
const dayOf = (time) => (clock.withYears ? fullDate : dateOf)(time);
export const moment = (time, exact) => `${dayOf(time)}, ${timeOf(time, exact)}`;

function secondOfDay(time) {
  const [hour, minute, second] = timeFormat(SECONDS, "en")
    .format(time * 1000)
    .split(":")
    .map(Number);
  return hour * 3600 + minute * 60 + second;
}

export function stretch(start, end) {
  const oneDay = fullDate(start) === fullDate(end - 1);
  if (end - start > 20 * DAY || !(secondOfDay(start) || secondOfDay(end)))
    return oneDay ? dayOf(start) : `${dayOf(start)} – ${dayOf(end - 1)}`;
  const exact = end - start < 600 && Boolean(start % 60 || end % 60);
  return `${moment(start, exact)} – ${(oneDay ? timeOf : moment)(end, exact)}`;
}

export function duration(length) {
  if (length === MONTH) return "month";
  const units = Object.entries({ week: WEEK, day: DAY, hour: HOUR, minute: 60 });
  const [unit, size] = units.find(([, size]) => length % size === 0 || length > 10 * size) ?? ["second", 1];
  return length === size ? unit : plural(length / size, unit);
}
