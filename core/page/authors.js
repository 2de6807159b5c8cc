// Who posts most about a topic.
import { choose, NO_THEME } from "page/address.js";
import { card, fill, h } from "page/dom.js";
import { shareBar } from "page/figures.js";
import { measure, number, percent, plural, sum } from "page/format.js";

/** It is hidden while no tweet names its author. A click lists that author's tweets. */
export function authorsCard(name) {
  const [list, note] = [h("ol.authors"), h("span.note")];
  const element = card("Top authors", note, list);
  element.hidden = true;

  function draw({ authors, read, sampled, partial }, filter) {
    const item = ({ author, counts }) => {
      const pressed = filter.author === author;
      const onclick = () => choose(name, { ...NO_THEME, author: pressed ? "" : author, label: "" });
      const button = h(
        "button.author",
        { onclick, "aria-pressed": pressed, "data-key": `author/${author}`, title: author },
        h("bdi", author),
        shareBar(measure(counts)),
        h("span.note", `${number(sum(counts))} · ${percent(sum(counts) / read)}`),
      );
      return h("li", button);
    };
    element.hidden = !authors.length;
    fill(list, authors.map(item));
    fill(
      note,
      `of ${plural(read, "stored tweet")} with an author`,
      sampled && ", picked from a sample",
      partial && ", which are not all",
    );
  }
  return { element, draw };
}
