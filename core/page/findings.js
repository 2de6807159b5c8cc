// What a report found, in sentences.
import { kindOf } from "page/alerts.js";
import { measure, moment, percent, plural, seconds, signed, sum, topicName, tweetsIn } from "page/format.js";

const listed = (items) => new Intl.ListFormat("en").format(items);
const quoted = (themes, count) => listed(themes.slice(0, count).map((theme) => `“${theme.phrase}”`));

function shares(counts) {
  const of = measure(counts);
  if (!of.labelled) return "None of them has a label.";
  const said = `${percent(of.shares[0])} of those with a label are negative and ${percent(of.shares[2])} positive`;
  return `${said}${of.few ? ", but they are too few to be sure" : ""}.`;
}

function alertSentence(alerts, isNamed) {
  if (!alerts.length) return "No alert was raised.";
  const [{ topic, kind, start, terms }] = alerts;
  const what = `${isNamed ? `${topicName(topic)}, ` : ""}${kindOf(kind).name.toLowerCase()}`;
  const about = terms.length ? `, about ${listed(terms.slice(0, 2).map((term) => `“${term}”`))}` : "";
  const which = alerts[1]
    ? `There were ${plural(alerts.length, "alert")}. The latest`
    : "There was one alert";
  return `${which}: ${what} on ${moment(seconds(start))}${about}.`;
}

/** `themes` has each topic's, by its name. */
export function overallFindings({ topics: [all, ...named], alerts, step }, themes) {
  const found = [`The report counts ${plural(tweetsIn(all.counts), "tweet")}. ${shares(all.counts)}`];
  const voices = named.map((topic) => tweetsIn(topic.counts));
  if (named.length > 1 && sum(voices)) {
    const most = Math.max(...voices);
    const loudest = named.filter((_, at) => voices[at] === most).map((topic) => topic.name);
    const share = `${plural(most, "tweet")}${loudest[1] ? " each" : ""}, a share of voice of ${percent(most / sum(voices))}`;
    found.push(`${listed(loudest.slice(0, 3))} ${loudest[1] ? "are" : "is"} talked about most: ${share}.`);
  }
  const ranked = named
    .filter((topic) => topic.estimate && !measure(topic.counts).few)
    .map(({ name, estimate }) => ({ name, net: 100 * estimate.net_sentiment, ...estimate }))
    .sort((one, other) => other.net - one.net);
  const [best, worst] = [ranked[0], ranked[ranked.length - 1]];
  if (best !== worst) {
    const isClear = best.low > worst.high;
    const ends = `highest for ${best.name}, at ${signed(best.net)}, and lowest for ${worst.name}, at ${signed(worst.net)}`;
    const what = ranked.some((topic) => topic.labels) ? "Checked net sentiment" : "Net sentiment";
    found.push(`${what} is ${ends}.${isClear ? "" : " The model's mistakes could explain that gap."}`);
  }
  const complaints = worst && themes.get(worst.name)?.negative;
  if (complaints?.length)
    found.push(`Negative tweets about ${worst.name} speak of ${quoted(complaints, 3)}.`);
  return step ? [...found, alertSentence(alerts, true)] : found;
}

export function topicFindings(topic, themes, alerts) {
  const about = (label) =>
    themes[label].length > 0 && `The ${label} ones speak of ${quoted(themes[label], 2)}.`;
  const size = `${plural(tweetsIn(topic.counts), "tweet")}. ${shares(topic.counts)}`;
  const alerted = alerts.length > 0 && alertSentence(alerts, false);
  return [size, about("negative"), about("positive"), alerted].filter(Boolean).join(" ");
}
