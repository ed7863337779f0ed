// Headless Chromium from PATH.
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'
import { PATIENCE_MS } from './until.js'

const NAMES = ['chromium', 'chromium-browser', 'google-chrome']

function findChromium() {
  const dirs = (process.env.PATH ?? '').split(delimiter)
  const path = NAMES.flatMap(name => dirs.map(dir => join(dir, name))).find(existsSync)
  if (!path) throw new Error(`These tests need one of ${NAMES.join(', ')} on PATH`)
  return path
}

export async function startBrowser() {
  const browser = await chromium.launch({ executablePath: findChromium(), args: ['--disable-gpu', '--disable-quic'] })

  /**
   * Opens a page in a fresh browser context. Its uncaught errors are in `await page.pageErrors()`.
   * @param {string} url
   * @param {import('playwright-core').BrowserContextOptions} [options] such as `locale`, `viewport` or `colorScheme`
   */
  async function open(url, options) {
    const page = await browser.newPage({ locale: 'en-US', viewport: { width: 1280, height: 860 }, ...options })
    page.setDefaultTimeout(PATIENCE_MS)
    await page.goto(url)
    return page
  }

  /**
   * Opens dsh's web UI. Its notice shows once for each home, so it is dismissed whenever it is in the way.
   * @param {{url: string}} dsh
   * @param {import('playwright-core').BrowserContextOptions} [options]
   */
  async function openDsh(dsh, options) {
    const page = await open(dsh.url, options)
    const proceed = page.getByRole('dialog').getByRole('button', { name: /^(Continue|继续)$/ })
    await page.addLocatorHandler(proceed, button => button.click())
    await page.getByRole('button', { name: /^(Settings|设置)$/ }).click({ trial: true })
    return page
  }

  return { open, openDsh, close: () => browser.close() }
}
