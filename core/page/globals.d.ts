// The charting library, which a plain script has loaded before the modules run.
declare const Plotly: {
  react(plot: HTMLElement, traces: object[], layout: object, config: object): void;
  purge(plot: Element): void;
};
