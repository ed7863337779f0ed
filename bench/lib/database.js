// Fills the database of a stopped dsh, in which there has been one conversation.
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'

export function changeDatabase(dsh, change) {
  using db = new DatabaseSync(join(dsh.home, 'lark/lark.db'))
  db.exec('BEGIN')
  change(db)
  db.exec('COMMIT')
}

/** Replaces the conversations with copies of the first, and gives their records. */
export function copyConversations(db, count) {
  const { app, record } = db.prepare('SELECT app, record FROM conversations').get()
  db.exec('DELETE FROM conversations')
  const insert = db.prepare('INSERT INTO conversations VALUES (?, ?, ?)')
  return Array.from({ length: count }, (_, number) => {
    const copy = JSON.parse(record)
    copy.origin.place.chat = `oc_stored${number}`
    copy.session.id += `-${number}`
    insert.run(app, copy.origin.place.chat, JSON.stringify(copy))
    return copy
  })
}
