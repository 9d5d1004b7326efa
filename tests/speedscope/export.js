// Usage: node export.js CHROMIUM TRACE OUT. Opens TRACE in speedscope and saves what it then holds.
const {chromium} = require('playwright-core');

async function main([executablePath, trace, out]) {
  const browser = await chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking',
           '--disable-component-update', '--disable-sync'],
  });
  try {
    const page = await browser.newPage({offline: true});
    await page.goto('file://' + require.resolve('speedscope/dist/release/index.html'));
    await page.setInputFiles('input[type=file]', trace);
    const [download] = await Promise.all([page.waitForEvent('download'), page.click('text=Export')]);
    await download.saveAs(out);
  } finally {
    await browser.close();
  }
}

main(process.argv.slice(2));
