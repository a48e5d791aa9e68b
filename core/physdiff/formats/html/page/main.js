// The page that `-o shot.html` writes: the player, with one take.
import { Player } from "player/player.js";

const take = JSON.parse(document.querySelector("#data").textContent);
const prompts = take.segments.map((segment) => segment.text).join(" → ");
const title = [!prompts.startsWith(take.name) && take.name, prompts].filter(Boolean).join(": ");
document.title = document.querySelector("h1").textContent = title;

try {
  await new Player(document.querySelector("#player")).show([{ ...take, name: "" }]);
} catch (error) {
  Object.assign(document.querySelector(".problem"), { hidden: false, textContent: error.message });
}
