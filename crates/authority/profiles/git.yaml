# The reference git server: PyPI mcp-server-git
needs:
  - read: [file:~/.gitconfig, file:~/.config/git/config, file:~/.config/git/ignore]
reads_around: .git
tools:
  git_status:
    effects:
      - list: file:{repo_path}/**
    # The server expands $VAR in a path, which the gateway cannot follow.
    shape: &plain { repo_path: &path '[^$]+' }
    # Git takes a folder with a HEAD for `.git` itself, and obeys the settings that it finds there.
    lacks: &git_directory { repo_path: HEAD }
    filter: lines
  git_diff_unstaged: &diff
    effects:
      - &read_tree
        read: file:{repo_path}/**
        skips: [.git]
    inert: [context_lines]
    shape: *plain
    lacks: *git_directory
  git_diff_staged: *diff
  git_diff:
    effects: [*read_tree]
    inert: [target, context_lines]
    # No leading dash, which would be an option, and no colon, which would hide a path.
    shape: { repo_path: *path, target: &revision '[^-:\s][^:\s]*' }
    lacks: *git_directory
  git_show:
    effects: [*read_tree]
    inert: [revision]
    shape: { repo_path: *path, revision: *revision }
    lacks: *git_directory
  git_log:
    effects:
      - read: file:{repo_path}/.git/logs
    inert: [max_count, start_timestamp, end_timestamp]
    shape: { repo_path: *path, start_timestamp: &date '([^-].*)?', end_timestamp: *date }
    lacks: *git_directory
  git_branch:
    effects:
      - list: file:{repo_path}/.git/refs
    inert: [branch_type, contains, not_contains]
    shape: { repo_path: *path, contains: *revision, not_contains: *revision }
    lacks: *git_directory
  git_add:
    effects:
      - read: file:{files[]}/**
        relative_to: repo_path
        skips: [.git]
      - write: file:{repo_path}/.git/index
    # Git reads wildcards and a leading colon as patterns, and does not expand ~.
    shape: { repo_path: *path, "files[]": '[^-:~*?\[\\][^*?\[\\]*' }
    lacks: *git_directory
    result: trusted
  git_reset:
    effects:
      - write: file:{repo_path}/.git/index
    shape: *plain
    lacks: *git_directory
    result: trusted
  git_commit:
    effects:
      - write: file:{repo_path}/.git/index
      - write: file:{repo_path}/.git/objects
      - write: file:{repo_path}/.git/refs
    inert: [message]
    shape: *plain
    lacks: *git_directory
    result: trusted
    words: [commit]
  git_create_branch:
    effects:
      - write: file:{repo_path}/.git/refs
    inert: [branch_name, base_branch]
    shape: { repo_path: *path, branch_name: &branch '[^-:.\s](\.?[^:.\s])*', base_branch: *branch }
    lacks: *git_directory
    result: trusted
  git_checkout:
    effects:
      - write: file:{repo_path}/**
        skips: [.git]
    inert: [branch_name]
    shape: { repo_path: *path, branch_name: *revision }
    lacks: *git_directory
    result: trusted
