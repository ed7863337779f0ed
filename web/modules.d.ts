// dsh's web UI has its primitives built in, and ships no types for them.
declare module '@deepseek-ai/dsh-client-ui-primitives' {
  import type { ComponentProps, FC } from 'react'

  export const Button: FC<ComponentProps<'button'> & { variant?: 'primary' | 'outline' | 'ghost'; size?: 'sm' | 'md' }>
  export const Input: FC<ComponentProps<'input'>>
  export const Pill: FC<ComponentProps<'button'> & { active?: boolean }>
  export const StateDot: FC<{ state: 'done' | 'warning' | 'error' | 'ongoing' }>
}

declare module '*.css' {
  const text: string
  export default text
}
