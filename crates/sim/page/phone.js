// Plays the phone that scans the registration code.

import { control } from './control.js'
import { byId, h } from './dom.js'
import { texts, translatePage } from './texts.js'

translatePage()

for (const button of byId('choices').querySelectorAll('button')) {
  button.addEventListener('click', async () => {
    byId('choices').hidden = true
    try {
      /** @type {{ scopes: string[] }} */
      const { scopes } = await control('scan', { url: location.href, verdict: button.value })
      const approved = button.value === 'approve'
      byId('outcome').textContent = approved ? texts.approved : texts.notApproved
      if (approved) byId('scopes').append(...scopes.map((scope) => h('li', {}, scope)))
    } catch (error) {
      byId('outcome').textContent = String(error)
    }
  })
}
