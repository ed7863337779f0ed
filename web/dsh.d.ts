// What the page uses of dsh's browser side, whose slots have no types among dsh's installed packages.
import type { ComponentType } from 'react'

export interface Locale {
  getSnapshot(): { active: string }
  subscribe(listener: () => void): () => void
}

export interface ClientContext {
  locale: Locale
  effect(add: () => () => void): () => void
  slots: {
    inject(name: string, add: () => () => void): () => void
    register(entry: { name: string; id: string; order: number; label?: () => string }, view: ComponentType): () => void
  }
}
