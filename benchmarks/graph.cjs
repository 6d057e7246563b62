// Draws one Mermaid file in a browser, saves the picture, and prints its labels and size. graph.py runs this.
const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");

const [folder, executablePath, width, source, picture] = process.argv.slice(2);
const { chromium } = createRequire(`${folder}/`)("playwright-core");

async function draw(text) {
  mermaid.initialize({ startOnLoad: false, securityLevel: "strict" });
  await mermaid.parse(text);
  document.body.innerHTML = (await mermaid.render("graph", text)).svg;
  const svg = document.querySelector("svg");
  const { width, height } = svg.getBoundingClientRect();
  const labels = [...svg.querySelectorAll(".node, .edgeLabel")].map((label) => label.textContent);
  return { labels, height, scale: width / svg.viewBox.baseVal.width };
}

(async () => {
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ viewport: { width: Number(width), height: 600 }, offline: true });
    await page.addScriptTag({ path: `${folder}/node_modules/mermaid/dist/mermaid.min.js` });
    console.log(JSON.stringify(await page.evaluate(draw, readFileSync(source, "utf8"))));
    await page.locator("svg").screenshot({ path: picture });
  } finally {
    await browser.close();
  }
})();
