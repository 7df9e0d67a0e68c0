# The reference git server: PyPI mcp-server-git
tools:
  git_status:
    effects:
      - list: file:{repo_path}/**
    # The server expands $VAR in a path, which the gateway cannot follow.
    shape: &plain { repo_path: &path '[^$]+' }
    filter: lines
  git_diff_unstaged: &diff
    effects:
      - &read_tree
        read: file:{repo_path}/**
        skips: [.git]
    inert: [context_lines]
    shape: *plain
  git_diff_staged: *diff
  git_diff:
    effects: [*read_tree]
    inert: [target, context_lines]
    # No leading dash, which would be an option, and no colon, which would hide a path.
    shape: { repo_path: *path, target: &revision '[^-:\s][^:\s]*' }
  git_show:
    effects: [*read_tree]
    inert: [revision]
    shape: { repo_path: *path, revision: *revision }
  git_log:
    effects:
      - read: file:{repo_path}/.git/logs
    inert: [max_count, start_timestamp, end_timestamp]
    shape: { repo_path: *path, start_timestamp: &date '[^-].*', end_timestamp: *date }
  git_branch:
    effects:
      - list: file:{repo_path}/.git/refs
    inert: [branch_type, contains, not_contains]
    shape: { repo_path: *path, contains: *revision, not_contains: *revision }
  git_add:
    effects:
      - read: file:{files[]}/**
        relative_to: repo_path
        skips: [.git]
      - write: file:{repo_path}/.git/index
    # Git reads wildcards and a leading colon as patterns, and does not expand ~.
    shape: { repo_path: *path, "files[]": '[^-:~*?\[\\$][^*?\[\\$]*' }
    result: trusted
  git_reset:
    effects:
      - write: file:{repo_path}/.git/index
    shape: *plain
    result: trusted
  git_commit:
    effects:
      - write: file:{repo_path}/.git/index
      - write: file:{repo_path}/.git/objects
      - write: file:{repo_path}/.git/refs
    inert: [message]
    shape: *plain
    result: trusted
    words: [commit]
  git_create_branch:
    effects:
      - write: file:{repo_path}/.git/refs
    inert: [branch_name, base_branch]
    shape: { repo_path: *path, branch_name: *revision, base_branch: *revision }
    result: trusted
  git_checkout:
    effects:
      - write: file:{repo_path}/**
        skips: [.git]
    inert: [branch_name]
    shape: { repo_path: *path, branch_name: *revision }
    result: trusted
