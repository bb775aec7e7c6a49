SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA shop;
CREATE TABLE public._freshet_columns (
    table_name text NOT NULL,
    "position" integer NOT NULL,
    field text NOT NULL,
    name text NOT NULL
);
CREATE TABLE public._freshet_sources (
    table_name text NOT NULL,
    source text NOT NULL,
    name text NOT NULL,
    shape text,
    content_digest text,
    etag text,
    last_modified text,
    validated_url text,
    cursor text,
    cursor_seen text,
    lasting_id text,
    warnings text
);
CREATE TABLE public._freshet_tables (
    name text NOT NULL,
    job text NOT NULL,
    config text NOT NULL,
    row_identity text NOT NULL,
    adopted boolean NOT NULL,
    has_rows boolean NOT NULL,
    signature text NOT NULL,
    shape text,
    full_read_at timestamp with time zone,
    began_at timestamp with time zone,
    changes bigint NOT NULL,
    warnings text,
    thousands text,
    mixed_columns text,
    checked_at timestamp with time zone NOT NULL
);
CREATE TABLE public._freshet_taps (
    job text NOT NULL,
    signature text NOT NULL,
    state text,
    streams text NOT NULL,
    full_read_at timestamp with time zone,
    commits bigint NOT NULL
);
CREATE TABLE public._freshet_types (
    table_name text NOT NULL,
    column_name text NOT NULL,
    name text NOT NULL,
    relation regclass NOT NULL,
    type text NOT NULL
);
CREATE TABLE public._freshet_version (
    version integer NOT NULL
);
CREATE TABLE public.places (
    zip text,
    name text,
    "Name_2" text,
    height double precision
);
ALTER TABLE ONLY public.places REPLICA IDENTITY FULL;
CREATE TABLE shop._freshet_columns (
    table_name text NOT NULL,
    "position" integer NOT NULL,
    field text NOT NULL,
    name text NOT NULL
);
CREATE TABLE shop._freshet_sources (
    table_name text NOT NULL,
    source text NOT NULL,
    name text NOT NULL,
    shape text,
    content_digest text,
    etag text,
    last_modified text,
    validated_url text,
    cursor text,
    cursor_seen text,
    lasting_id text,
    warnings text
);
CREATE TABLE shop._freshet_tables (
    name text NOT NULL,
    job text NOT NULL,
    config text NOT NULL,
    row_identity text NOT NULL,
    adopted boolean NOT NULL,
    has_rows boolean NOT NULL,
    signature text NOT NULL,
    shape text,
    full_read_at timestamp with time zone,
    began_at timestamp with time zone,
    changes bigint NOT NULL,
    warnings text,
    thousands text,
    mixed_columns text,
    checked_at timestamp with time zone NOT NULL
);
CREATE TABLE shop._freshet_taps (
    job text NOT NULL,
    signature text NOT NULL,
    state text,
    streams text NOT NULL,
    full_read_at timestamp with time zone,
    commits bigint NOT NULL
);
CREATE TABLE shop._freshet_types (
    table_name text NOT NULL,
    column_name text NOT NULL,
    name text NOT NULL,
    relation regclass NOT NULL,
    type text NOT NULL
);
CREATE TABLE shop._freshet_version (
    version integer NOT NULL
);
CREATE TABLE shop.events (
    id bigint NOT NULL
);
CREATE TABLE shop.orders (
    id text NOT NULL,
    updated text,
    total double precision,
    code text,
    tags jsonb,
    "a""b" text,
    note text
);
CREATE TABLE shop.orders_history (
    id text,
    updated text,
    total double precision,
    code text,
    tags jsonb,
    "a""b" text,
    _valid_from timestamp with time zone,
    _valid_to timestamp with time zone
);
ALTER TABLE ONLY shop.orders_history REPLICA IDENTITY FULL;
CREATE TABLE shop.tags (
    orders_id bigint,
    value text,
    b text
);
ALTER TABLE ONLY shop.tags REPLICA IDENTITY FULL;
INSERT INTO public._freshet_columns VALUES ('places', 0, '["zip"]', 'zip');
INSERT INTO public._freshet_columns VALUES ('places', 1, '["name"]', 'name');
INSERT INTO public._freshet_columns VALUES ('places', 2, '["Name"]', 'Name_2');
INSERT INTO public._freshet_columns VALUES ('places', 3, '["height"]', 'height');
INSERT INTO public._freshet_sources VALUES ('places', '3a167a767e1994ae37a66538ac3d2184', 'http://fixture.test/places.csv', '{"format":"csv","records":null,"listed":null}', '6c6f468964cbb52bb1b2b636cff28ca3f66308f2b60b82617c8d0cbdf9061804', '"3b33a074ad66d8e149007632686b0b4e"', NULL, '164cb002da91d4bbbc531da73e31d0a0c602f8a871aca0b5b304a8340e956ec4', NULL, NULL, '3a167a767e1994ae37a66538ac3d2184', NULL);
INSERT INTO public._freshet_tables VALUES ('places', 'places', '', '[]', false, true, '85145a2903b8a6cd', '{"format":"csv","records":null,"listed":null}', '2026-12-30 04:46:19.829+00', '2026-12-30 04:46:20.015+00', 1, '[]', NULL, NULL, '2026-12-30 04:46:20.069009+00');
INSERT INTO public._freshet_types VALUES ('places', 'zip', 'zip', 'public.places', 'text');
INSERT INTO public._freshet_types VALUES ('places', 'name', 'name', 'public.places', 'text');
INSERT INTO public._freshet_types VALUES ('places', 'name_2', 'Name_2', 'public.places', 'text');
INSERT INTO public._freshet_types VALUES ('places', 'height', 'height', 'public.places', 'double precision');
INSERT INTO public._freshet_version VALUES (1);
INSERT INTO public.places VALUES ('00601', 'Adjuntas', 'a', 1.5);
INSERT INTO public.places VALUES ('99950', 'Ketchikan, AK', 'b', NULL);
INSERT INTO shop._freshet_columns VALUES ('events', 0, '["id"]', 'id');
INSERT INTO shop._freshet_columns VALUES ('orders', 0, '["id"]', 'id');
INSERT INTO shop._freshet_columns VALUES ('orders', 1, '["updated"]', 'updated');
INSERT INTO shop._freshet_columns VALUES ('orders', 2, '["total"]', 'total');
INSERT INTO shop._freshet_columns VALUES ('orders', 3, '["code"]', 'code');
INSERT INTO shop._freshet_columns VALUES ('orders', 4, '["tags"]', 'tags');
INSERT INTO shop._freshet_columns VALUES ('orders', 5, '["a\"b"]', 'a"b');
INSERT INTO shop._freshet_columns VALUES ('tags', 0, 'parent id', 'orders_id');
INSERT INTO shop._freshet_columns VALUES ('tags', 1, '["value"]', 'value');
INSERT INTO shop._freshet_columns VALUES ('tags', 2, '["b"]', 'b');
INSERT INTO shop._freshet_sources VALUES ('orders', '72085dd85815701287855ee35476fbc0', 'http://fixture.test/orders.json', '{"format":"json","records":".","listed":true}', '9adf1de33bdf032b412d673802138f8ef3518127586309c008d3bfa44d6a68a4', '"ac58c476af34da9a98809e6b285d702e"', NULL, '09b6385ee2b6ca23b220e8bbcbfb6cd3acd236f150f979b5cf51c77205f20df9', '"2026-01-02T10:00:00+01:00"', NULL, '72085dd85815701287855ee35476fbc0', NULL);
INSERT INTO shop._freshet_tables VALUES ('orders', 'orders', '', '["id"]', false, true, 'b7cffbe3c602d09d', '{"format":"json","records":".","listed":true}', '2026-12-30 04:46:19.829+00', '2026-12-30 04:46:20.013+00', 2, '[]', NULL, '[{"table":"orders","column":"code"},{"table":"orders","column":"id"}]', '2026-12-30 04:46:20.111701+00');
INSERT INTO shop._freshet_tables VALUES ('tags', 'orders', '', '[]', false, true, 'b7cffbe3c602d09d', NULL, '2026-12-30 04:46:19.829+00', '2026-12-30 04:46:20.013+00', 1, '[]', NULL, NULL, '2026-12-30 04:46:20.111701+00');
INSERT INTO shop._freshet_tables VALUES ('events', 'tapped', '', '["id"]', false, true, '76163da5afb3bbc1', NULL, '2026-12-30 04:46:19.829+00', NULL, 1, '[]', NULL, NULL, '2026-12-30 04:46:20.11866+00');
INSERT INTO shop._freshet_taps VALUES ('tapped', '2c6afef2eea7e862', '{"at":1}', '{"events":{"version":null,"mixed":false,"owes_removal":false,"nested":false,"follows_log":false,"lacks_snapshot":false,"fields":[]}}', '2026-12-30 04:46:19.829+00', 2);
INSERT INTO shop._freshet_types VALUES ('orders', 'id', 'id', 'shop.orders', 'text');
INSERT INTO shop._freshet_types VALUES ('orders', 'updated', 'updated', 'shop.orders', 'text');
INSERT INTO shop._freshet_types VALUES ('orders', 'total', 'total', 'shop.orders', 'double precision');
INSERT INTO shop._freshet_types VALUES ('orders', 'code', 'code', 'shop.orders', 'text');
INSERT INTO shop._freshet_types VALUES ('orders', 'tags', 'tags', 'shop.orders', 'jsonb');
INSERT INTO shop._freshet_types VALUES ('orders', 'a"b', 'a"b', 'shop.orders', 'text');
INSERT INTO shop._freshet_types VALUES ('events', 'id', 'id', 'shop.events', 'bigint');
INSERT INTO shop._freshet_types VALUES ('orders_history', 'id', 'id', 'shop.orders_history', 'text');
INSERT INTO shop._freshet_types VALUES ('orders_history', 'updated', 'updated', 'shop.orders_history', 'text');
INSERT INTO shop._freshet_types VALUES ('orders_history', 'total', 'total', 'shop.orders_history', 'double precision');
INSERT INTO shop._freshet_types VALUES ('orders_history', 'code', 'code', 'shop.orders_history', 'text');
INSERT INTO shop._freshet_types VALUES ('orders_history', 'tags', 'tags', 'shop.orders_history', 'jsonb');
INSERT INTO shop._freshet_types VALUES ('orders_history', 'a"b', 'a"b', 'shop.orders_history', 'text');
INSERT INTO shop._freshet_types VALUES ('orders_history', '_valid_from', '_valid_from', 'shop.orders_history', 'timestamp with time zone');
INSERT INTO shop._freshet_types VALUES ('orders_history', '_valid_to', '_valid_to', 'shop.orders_history', 'timestamp with time zone');
INSERT INTO shop._freshet_types VALUES ('tags', 'orders_id', 'orders_id', 'shop.tags', 'bigint');
INSERT INTO shop._freshet_types VALUES ('tags', 'value', 'value', 'shop.tags', 'text');
INSERT INTO shop._freshet_types VALUES ('tags', 'b', 'b', 'shop.tags', 'text');
INSERT INTO shop._freshet_version VALUES (1);
INSERT INTO shop.events VALUES (1);
INSERT INTO shop.orders VALUES ('x5', '2026-01-02T10:00:00+01:00', 2, '7', NULL, '東京', 'mine');
INSERT INTO shop.orders VALUES ('9007199254740993', '2026-01-01T10:00:00Z', 0.1, '007', '["a", {"b": null}]', NULL, 'mine');
INSERT INTO shop.orders_history VALUES ('x5', '2026-01-02T10:00:00+01:00', 2, '7', NULL, '東京', '2026-12-30 04:46:19.829+00', NULL);
INSERT INTO shop.orders_history VALUES ('9007199254740993', '2026-01-01T10:00:00Z', 0.25, '007', '["a", {"b": null}]', NULL, '2026-12-30 04:46:19.829+00', '2026-12-30 04:46:20.013+00');
INSERT INTO shop.orders_history VALUES ('9007199254740993', '2026-01-01T10:00:00Z', 0.1, '007', '["a", {"b": null}]', NULL, '2026-12-30 04:46:20.013+00', NULL);
INSERT INTO shop.tags VALUES (9007199254740993, 'a', NULL);
INSERT INTO shop.tags VALUES (9007199254740993, NULL, NULL);
ALTER TABLE ONLY public._freshet_columns
    ADD CONSTRAINT _freshet_columns_pkey PRIMARY KEY (table_name, "position");
ALTER TABLE ONLY public._freshet_sources
    ADD CONSTRAINT _freshet_sources_pkey PRIMARY KEY (table_name, source);
ALTER TABLE ONLY public._freshet_tables
    ADD CONSTRAINT _freshet_tables_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public._freshet_taps
    ADD CONSTRAINT _freshet_taps_pkey PRIMARY KEY (job);
ALTER TABLE ONLY public._freshet_types
    ADD CONSTRAINT _freshet_types_pkey PRIMARY KEY (table_name, column_name);
ALTER TABLE ONLY public._freshet_version
    ADD CONSTRAINT _freshet_version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY shop._freshet_columns
    ADD CONSTRAINT _freshet_columns_pkey PRIMARY KEY (table_name, "position");
ALTER TABLE ONLY shop.events
    ADD CONSTRAINT _freshet_key_events_16470 PRIMARY KEY (id);
ALTER TABLE ONLY shop.orders
    ADD CONSTRAINT _freshet_key_orders_16465 PRIMARY KEY (id);
ALTER TABLE ONLY shop._freshet_sources
    ADD CONSTRAINT _freshet_sources_pkey PRIMARY KEY (table_name, source);
ALTER TABLE ONLY shop._freshet_tables
    ADD CONSTRAINT _freshet_tables_pkey PRIMARY KEY (name);
ALTER TABLE ONLY shop._freshet_taps
    ADD CONSTRAINT _freshet_taps_pkey PRIMARY KEY (job);
ALTER TABLE ONLY shop._freshet_types
    ADD CONSTRAINT _freshet_types_pkey PRIMARY KEY (table_name, column_name);
ALTER TABLE ONLY shop._freshet_version
    ADD CONSTRAINT _freshet_version_pkey PRIMARY KEY (version);
CREATE INDEX _freshet_parent_tags_16495 ON shop.tags USING btree (orders_id);
CREATE INDEX _freshet_versions_orders_history_16482 ON shop.orders_history USING btree (id, _valid_to);
