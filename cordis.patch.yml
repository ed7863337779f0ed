- insert:
    - { id: lark, name: dsh-lark-rs }
    # Profiles without dsh's web UI lack ask_user_question, which the chat can answer.
    - { id: lark-ask-user, name: '@deepseek-ai/dsh-tool-ask-user' }
    - id: lark-subagent-opencode
      name: '@deepseek-ai/dsh-tool-subagent'
      config: { provider: opencode, toolName: subagent_opencode, maxDepth: provider-managed }
