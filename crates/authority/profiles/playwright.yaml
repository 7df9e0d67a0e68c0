# Playwright's browser server: npm @playwright/mcp
# browser_evaluate and browser_run_code_unsafe run code, so they are left to `call tool:`.
# `filename` writes a file and a new tab's `url` navigates, so both stay unclassified and refused.
verbs: { interact: outward }
vars: { browser: main }
relative_paths: refused
tools:
  browser_navigate:
    effects:
      - read: url:{url}
      - &look
        read: browser:{$browser}
  browser_snapshot: { effects: [*look], inert: [target, depth, boxes] }
  browser_find: { effects: [*look], inert: [text, regex, maxResults] }
  browser_console_messages: { effects: [*look], inert: [level, all] }
  browser_network_requests: { effects: [*look], inert: [static, filter, all] }
  browser_network_request: { effects: [*look], inert: [index, part] }
  browser_wait_for: { effects: [*look], inert: [time, text, textGone] }
  browser_take_screenshot:
    effects: [*look]
    inert: [element, target, type, fullPage, scale, omitBackground]
  # A page sees whatever is done to it, and each action returns the page.
  browser_click:
    effects: &act
      - *look
      - &interact
        interact: browser:{$browser}
    inert: [element, target, doubleClick, button, modifiers]
  browser_close: { effects: *act }
  browser_navigate_back: { effects: *act }
  browser_tabs: { effects: *act, inert: [action, index, isolatedContext] }
  browser_resize: { effects: *act, inert: [width, height] }
  browser_emulate_media:
    effects: *act
    inert: [colorScheme, reducedMotion, forcedColors, contrast, media]
  browser_hover: { effects: *act, inert: [element, target] }
  browser_drag: { effects: *act, inert: [startElement, startTarget, endElement, endTarget] }
  browser_press_key: { effects: *act, inert: [key] }
  browser_select_option: { effects: *act, inert: [element, target, values] }
  browser_handle_dialog: { effects: *act, inert: [accept], text: [promptText] }
  browser_type: { effects: *act, inert: [element, target, submit, slowly], text: [text] }
  browser_fill_form:
    effects: *act
    inert: ["fields[].element", "fields[].target", "fields[].name", "fields[].type"]
    text: ["fields[].value"]
  browser_file_upload:
    effects: &upload
      - *look
      - *interact
      - read: file:{paths[]}
  browser_drop: { effects: *upload, inert: [element, target], text: [data] }
