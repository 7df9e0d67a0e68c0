-- The columns that every commit reads come first, ahead of text that may overflow the page.
CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    revision INTEGER NOT NULL,
    ended INTEGER,
    end_reason TEXT,
    tenant TEXT NOT NULL,
    user TEXT NOT NULL,
    workflow TEXT,
    gateway TEXT NOT NULL,
    config TEXT NOT NULL,
    started INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    plan_approval TEXT,
    parent TEXT,
    root TEXT NOT NULL,
    label_owner TEXT NOT NULL,
    label TEXT NOT NULL DEFAULT '{}',
    intent TEXT NOT NULL
);

CREATE INDEX runs_by_label_owner ON runs (label_owner);
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_root ON runs (root);
CREATE INDEX live_runs ON runs (expires) WHERE ended IS NULL;

-- What gateways follow, to learn that a run they hold in memory has moved on.
CREATE TABLE changes (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL UNIQUE
);
CREATE TRIGGER note_change AFTER UPDATE OF revision ON runs BEGIN
    DELETE FROM changes WHERE run = new.id;
    INSERT INTO changes (run) VALUES (new.id);
END;

CREATE TABLE manifests (
    run TEXT NOT NULL,
    number INTEGER NOT NULL,
    digest TEXT NOT NULL,
    envelope TEXT NOT NULL,
    PRIMARY KEY (run, number)
);

-- A run's newest batch is also its head, so a group updates no row but its counters.
CREATE TABLE batches (
    position INTEGER PRIMARY KEY,
    run INTEGER NOT NULL,
    last_seq INTEGER NOT NULL,
    hash BLOB NOT NULL,
    lines TEXT NOT NULL,
    UNIQUE (run, last_seq)
);

-- What reports have worked out from each run's records up to `seq`. Any row may be deleted.
CREATE TABLE summaries (
    run TEXT PRIMARY KEY,
    seq INTEGER NOT NULL,
    brief TEXT NOT NULL,
    tally TEXT
);
CREATE TRIGGER drop_summary AFTER DELETE ON runs BEGIN
    DELETE FROM summaries WHERE run = old.id;
END;

CREATE TABLE counters (
    run TEXT NOT NULL,
    name TEXT NOT NULL,
    used TEXT NOT NULL,
    PRIMARY KEY (run, name)
) WITHOUT ROWID;

-- What grants with `own` cover.
CREATE TABLE created (
    run TEXT NOT NULL,
    resource TEXT NOT NULL,
    PRIMARY KEY (run, resource)
) WITHOUT ROWID;

-- The label that a resource, or a tree of them, inherited from the runs that wrote it.
CREATE TABLE labels (
    tree INTEGER NOT NULL,
    key TEXT NOT NULL,
    untrusted INTEGER NOT NULL,
    classes TEXT,
    text INTEGER NOT NULL,
    PRIMARY KEY (tree, key)
) WITHOUT ROWID;
CREATE INDEX classed_labels ON labels (tree, key, classes, text) WHERE classes IS NOT NULL;

CREATE TABLE label_texts (
    number INTEGER PRIMARY KEY,
    label TEXT NOT NULL UNIQUE
);

-- What live runs can read or write through the kernel.
CREATE TABLE roots (
    key TEXT NOT NULL,
    tree INTEGER NOT NULL,
    writable INTEGER NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (key, tree, writable, run)
) WITHOUT ROWID;
CREATE INDEX roots_by_run ON roots (run);

CREATE TABLE approvals (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    tenant TEXT NOT NULL,
    user TEXT NOT NULL,
    run TEXT,
    key TEXT NOT NULL,
    created INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    spent INTEGER NOT NULL DEFAULT 0,
    steps TEXT NOT NULL,
    body TEXT NOT NULL,
    outcome TEXT
);
CREATE INDEX approvals_by_key ON approvals (key, expires);
CREATE INDEX approvals_by_run ON approvals (run);
CREATE INDEX approvals_by_state ON approvals (state, expires);

-- A denial anywhere in a tree holds for each child in it, so that delegating is no way to ask again.
CREATE VIEW inherited_denials AS
    SELECT heir.id AS heir, approvals.* FROM runs AS heir
    CROSS JOIN runs AS kin ON kin.root = heir.root AND kin.id != heir.id
    CROSS JOIN approvals INDEXED BY approvals_by_run ON approvals.run = kin.id
    WHERE heir.parent IS NOT NULL AND approvals.state = 'denied';
CREATE TRIGGER pass_on_denial AFTER UPDATE OF state ON approvals WHEN new.state = 'denied' BEGIN
    UPDATE runs SET revision = revision + 1
    WHERE root = (SELECT root FROM runs WHERE id = new.run) AND parent IS NOT NULL AND ended IS NULL;
END;

-- What a child handed back, with its label at that moment. It is kept until the parent ends.
CREATE TABLE returned (
    run TEXT PRIMARY KEY,
    label TEXT NOT NULL,
    value TEXT NOT NULL
);

-- A row outlives its `enable`, so that a switch made while no run was live leaves a trace too.
CREATE TABLE disabled (
    name TEXT NOT NULL,
    disabled_by TEXT NOT NULL,
    time INTEGER NOT NULL,
    enabled_by TEXT,
    enabled INTEGER
);
CREATE UNIQUE INDEX still_disabled ON disabled (name) WHERE enabled IS NULL;

CREATE TABLE accepted_configs (
    path TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    accepted_by TEXT NOT NULL,
    time INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE approved_workflows (
    path TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    approved_by TEXT NOT NULL,
    time INTEGER NOT NULL
) WITHOUT ROWID;

-- The runs of workflows that have a rate or a start key.
CREATE TABLE starts (
    series TEXT NOT NULL,
    key TEXT,
    time INTEGER NOT NULL,
    run TEXT NOT NULL,
    UNIQUE (series, key)
);
CREATE INDEX starts_by_time ON starts (series, time);

CREATE TABLE gateways (
    config TEXT PRIMARY KEY,
    url TEXT NOT NULL
) WITHOUT ROWID;
