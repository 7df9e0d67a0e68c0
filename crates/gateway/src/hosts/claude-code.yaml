# Claude Code's built-in tools. Any other is `call: tool:claude-code/NAME`.
tools:
  Read:
    effects:
      - read: file:{file_path}
    inert: [offset, limit, pages]
  Write:
    effects:
      - write: file:{file_path}
    inert: [content]
    result: trusted
  Edit:
    effects:
      - read: file:{file_path}
      - write: file:{file_path}
    inert: [old_string, new_string, replace_all]
  NotebookEdit:
    effects:
      - read: file:{notebook_path}
      - write: file:{notebook_path}
    inert: [cell_id, new_source, cell_type, edit_mode]
  Glob:
    effects:
      - list: file:{path}/**
    fallback: { path: . }
    inert: [pattern]
    # A pattern that is absolute, or that holds `..`, would leave the folder.
    shape: { pattern: '(?:[^./~]|\.[^.])(?:[^.]|\.[^.])*' }
  Grep:
    effects:
      - read: file:{path}/**
    fallback: { path: . }
    inert:
      [pattern, glob, type, output_mode, multiline, head_limit, offset, context,
       "-A", "-B", "-C", "-i", "-n", "-o"]
  WebFetch:
    effects:
      - read: url:{url}
    inert: [prompt]
  Bash:
    shell: command
    inert: [description, timeout, run_in_background, dangerouslyDisableSandbox]
    # What a command can read has already labelled the run.
    result: trusted
  # A sub-agent's own calls come through the same hook.
  Agent: &sub_agent
    effects:
      - exec: program:claude
    inert: [description, prompt, subagent_type, model, name, run_in_background]
    result: trusted
  Task: *sub_agent
