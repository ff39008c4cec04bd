// One model: its picture, what was chosen, and how far to trust it.

import { deleter } from "../ui/actions.js";
import { saved } from "../ui/address.js";
import { box, h, heading, link, nameOf, when } from "../ui/dom.js";
import { warnings } from "../ui/messages.js";
import { figure } from "../ui/numbers.js";
import { curveCards } from "./curve.js";
import { effectsCard, tableCards } from "./effects.js";
import { mapCards } from "./map.js";
import { periodsOf } from "./seasons.js";
import { Subject, targetsOf } from "./subject.js";
import { summaryCard } from "./summary.js";
import { validationCards } from "./validation.js";
import { variogramCard } from "./variogram.js";
import { versionsCard } from "./versions.js";

/**
 * @typedef {object} Cards
 * @property {HTMLElement} picture
 * @property {(HTMLElement | false)[]} extras
 * @property {import("../data/table.js").Column} [series] The input along which the picture forecasts.
 */

/** @type {(subject: Subject, onPicture: () => void) => Cards} */
function pictureCards(subject, onPicture) {
  const { inputs, predictors, isSpatial, hasPlane } = subject;
  const ordered = inputs.filter((column) => !subject.isCategory(column));
  const along = isSpatial
    ? undefined
    : (ordered.find(({ isTime }) => isTime) ?? (ordered.length === 1 ? ordered[0] : undefined));
  if (!along && !isSpatial && !(hasPlane && inputs.length === 2)) return tableCards(subject, onPicture);
  const { picture, extras } = along ? curveCards(subject, along, onPicture) : mapCards(subject, onPicture);
  const others = predictors.filter((column) => !(along ? [along] : inputs.slice(0, 2)).includes(column));
  const series = along?.isTime || (along && periodsOf(subject, along).length) ? along : undefined;
  return { picture, series, extras: [others.length > 0 && effectsCard(subject, others), ...extras] };
}

/** @param {Subject} subject */
function targetChoice({ model, spec, target }) {
  const choices = targetsOf(spec).map((name, index) => [
    index ? " · " : " ",
    name === target
      ? h("strong", {}, name)
      : h("a", { href: `#/models/${model.id}?${new URLSearchParams({ target: name })}` }, name),
  ]);
  return choices.length > 1 && h("p", {}, "Target on show:", choices);
}

/** @param {string} reference */
export async function modelPage(reference) {
  const subject = await Subject.load(reference, saved("target"));
  const { model, spec, table } = subject;
  /** @type {PromiseWithResolvers<void>} */
  const { promise: firstPicture, resolve } = Promise.withResolvers();
  const { picture, extras, series } = pictureCards(subject, () => resolve());
  const [validation, variogram] = [validationCards(subject, series), variogramCard(subject)];
  // The checks would compete with the picture for the server's threads.
  firstPicture.then(() => [validation, variogram].forEach((check) => check?.start()));
  const source = [
    `, fitted to ${figure(model.rows_used)} rows of `,
    link("datasets", table.dataset),
    ` on ${when(model.created_at)}`,
  ];
  return [
    heading(
      nameOf(model),
      [`${targetsOf(spec).join(", ")} from ${spec.inputs.join(", ")}`, source],
      deleter(`/v1/models/${model.id}`, "model"),
    ),
    targetChoice(subject),
    warnings(model.warnings),
    box("split", picture, box("stack", validation.trust, summaryCard(subject))),
    box("columns", extras, model.name && versionsCard(model, model.name)),
    box("columns", variogram?.element, validation.charts),
    box("columns", validation.tables),
  ];
}
