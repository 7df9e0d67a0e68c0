# The archived GitHub server: npm @modelcontextprotocol/server-github
# create_repository and fork_repository make repositories in places that no argument names,
# so they are left to `call tool:`.
verbs: { push: outward, merge: outward }
kinds: { github: { fold_case: true, party: 2 } }
tools:
  get_file_contents:
    effects:
      - &read_contents
        read: github:{owner}/{repo}/contents
    inert: [path, branch]
    # The server pastes these into its URLs, where `..`, `?`, `#` or `%` could reach another repository.
    shape: &plain
      owner: &name '\.?[A-Za-z0-9_-][A-Za-z0-9_.-]*'
      repo: *name
      path: &path '(\.?[^./?#%\\\x00-\x20][^/?#%\\\x00-\x1f]*(/|$))*'
      "files[].path": *path
      branch: *path
      from_branch: *path
  list_commits: { effects: [*read_contents], inert: [sha, page, perPage], shape: *plain }
  create_or_update_file:
    effects:
      - &push
        push: github:{owner}/{repo}/contents
    inert: [path, content, branch, sha]
    text: [message]
    shape: *plain
  push_files: { effects: [*push], inert: [branch, files], text: [message], shape: *plain }
  create_branch: { effects: [*push], inert: [branch, from_branch], shape: *plain }
  # A query can name any repository that the token can see.
  search_repositories:
    effects: &everything
      - read: github:**
    inert: [query, page, perPage]
  search_code: { effects: *everything, inert: [q, order, page, per_page] }
  search_issues: &search { effects: *everything, inert: [q, order, page, per_page, sort] }
  search_users: *search
  list_issues:
    effects:
      - read: github:{owner}/{repo}/issues/*
    inert: [direction, labels, page, per_page, since, sort, state]
    shape: *plain
  get_issue:
    effects:
      - &read_issue
        read: github:{owner}/{repo}/issues/{issue_number}
    shape: *plain
  create_issue:
    effects:
      - send: github:{owner}/{repo}/issues
    inert: [assignees, milestone, labels]
    text: [title, body]
    shape: *plain
  update_issue:
    effects:
      # It returns the whole issue.
      - *read_issue
      - send: github:{owner}/{repo}/issues/{issue_number}
    inert: [assignees, milestone, labels, state]
    text: [title, body]
    shape: *plain
  add_issue_comment:
    effects:
      - send: github:{owner}/{repo}/issues/{issue_number}/comments
    text: [body]
    shape: *plain
  list_pull_requests:
    effects:
      - read: github:{owner}/{repo}/pulls/*
    inert: [state, head, base, sort, direction, per_page, page]
    shape: *plain
  get_pull_request: &read_pull
    effects:
      - read: github:{owner}/{repo}/pulls/{pull_number}
    shape: *plain
  get_pull_request_files: *read_pull
  get_pull_request_status: *read_pull
  get_pull_request_comments: *read_pull
  get_pull_request_reviews: *read_pull
  create_pull_request:
    effects:
      - send: github:{owner}/{repo}/pulls
    inert: [head, base, draft, maintainer_can_modify]
    text: [title, body]
    shape: *plain
  create_pull_request_review:
    effects:
      - send: github:{owner}/{repo}/pulls/{pull_number}/reviews
    inert: [commit_id, event]
    text: [body, comments]
    shape: *plain
  update_pull_request_branch:
    effects:
      - push: github:{owner}/{repo}/pulls/{pull_number}
    inert: [expected_head_sha]
    shape: *plain
  merge_pull_request:
    effects:
      - merge: github:{owner}/{repo}/pulls/{pull_number}
    inert: [merge_method]
    text: [commit_title, commit_message]
    shape: *plain
