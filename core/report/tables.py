"""The store's tables, and the statements that add a batch to them."""

FORMAT = 2
SKIPPED = 3  # the label of a tweet that is blank, or in a language that no model reads
# A tweet's `lang` is the language that it was read in. A skipped one has this, or none if it is blank.
UNREAD = "und"
QUARTER = 900  # seconds; every time zone's hours and days start on one
# A tweet's `place` is its Unix milliseconds and then its number, so one integer orders and pages the tweets.
PLACE_BITS = 20
DRAWS = 1 << 16  # a tweet's `draw` is below this, at random: those under a threshold are a uniform sample

# A tweet in a flood counts only in `flood`. If it had been counted by its label, a later row takes that back.
_COUNTS = """topic VARCHAR, time BIGINT, negative INTEGER, neutral INTEGER, positive INTEGER, skipped INTEGER,
    flood INTEGER DEFAULT 0"""
# A row for each topic that a tweet is in. One of them is its `first`, which stands for it in all traffic.
# `label` and `confidence` are those of its tone, and `toward` is its label toward the row's topic.
# Its text is `text_bytes` long, at the address `text_at` in the text files. `written` is its own Unix time.
# `arrival` is the store's `added` when the row came, so a list can leave out what came after it was counted.
# Deletions are looked up by the hashes of `id`, `author_id` and `retweet_of`, which are quicker to scan.
_TWEETS = """topic VARCHAR, first BOOLEAN, sampled BOOLEAN, draw USMALLINT, place BIGINT, label TINYINT,
    confidence FLOAT, id_hash UBIGINT, author_hash UBIGINT, original_hash UBIGINT, id VARCHAR,
    text_at BIGINT, text_bytes INTEGER, lang VARCHAR, model VARCHAR, written BIGINT, author VARCHAR,
    author_id VARCHAR, retweet BOOLEAN, retweet_of VARCHAR, arrival BIGINT DEFAULT -1,
    flood BOOLEAN DEFAULT false, flood_in_all BOOLEAN DEFAULT false, toward TINYINT"""

# A definition in `changes` holds for the counts from its `time` on, which a history takes back before it was
# `noticed`. The topics in `unfilled` wait for theirs; it has no `attempt` until it has begun.
CREATE = f"""
CREATE TABLE store (format INTEGER, source VARCHAR, added BIGINT, detail_from BIGINT, text_end BIGINT,
    mentions BIGINT DEFAULT 0);
CREATE TABLE file_mentions (id BIGINT, place BIGINT, label TINYINT, account UINTEGER, wording UINTEGER,
    half_hour UINTEGER, flood BOOLEAN DEFAULT false);
CREATE TABLE mention_pages (number INTEGER PRIMARY KEY, content BLOB);
CREATE TABLE topic_ids (topic VARCHAR PRIMARY KEY, id VARCHAR);
CREATE TABLE positions (topic VARCHAR, part INTEGER, last_offset BIGINT, timestamp BIGINT,
    PRIMARY KEY (topic, part));
CREATE TABLE seconds ({_COUNTS});
CREATE TABLE quarters ({_COUNTS}, earliest BIGINT, latest BIGINT);
CREATE TABLE fresh ({_TWEETS});
CREATE TABLE settled ({_TWEETS});
CREATE VIEW tweets AS FROM settled UNION ALL FROM fresh;
CREATE TABLE seen (number BIGINT, millis BIGINT, fingerprint UBIGINT);
CREATE TABLE corrections (text_hash UBIGINT, topic VARCHAR DEFAULT 'all', label TINYINT, time BIGINT,
    random BOOLEAN DEFAULT false, reviewer VARCHAR DEFAULT '', id_hash UBIGINT, text_bytes INTEGER,
    PRIMARY KEY (text_hash, topic, random, reviewer));
CREATE VIEW random_labels AS SELECT DISTINCT ON (text_hash, topic) * FROM corrections
    WHERE random AND label IS NOT NULL ORDER BY time DESC, reviewer;
CREATE TABLE alerts (topic VARCHAR, start BIGINT, kind VARCHAR, record VARCHAR,
    PRIMARY KEY (topic, start, kind));
CREATE TABLE changes (topic VARCHAR, time BIGINT, definition VARCHAR, noticed BIGINT);
CREATE TABLE renames (old VARCHAR, new VARCHAR);
CREATE TABLE unfilled (topic VARCHAR, attempt BIGINT, since BIGINT);
"""

# No table holds text, so DuckDB cannot spill any to the disk.
EVERY_ROW = "CREATE OR REPLACE TEMP TABLE batch AS SELECT * EXCLUDE (text) FROM arriving"
# A worker that starts again writes the same tweet with the same time, from the same place in the raw topic.
UNSEEN_ROWS = """
CREATE OR REPLACE TEMP TABLE batch AS
SELECT DISTINCT ON (millis, fingerprint) *
FROM (SELECT * EXCLUDE (text), md5_number_lower(concat(origin, '/', id, text)) AS fingerprint FROM arriving)
ANTI JOIN (FROM seen WHERE millis BETWEEN $earliest AND $latest) USING (millis, fingerprint)
ORDER BY number
"""
REMEMBER = "INSERT INTO seen SELECT (SELECT added FROM store) + rowid, millis, fingerprint FROM batch"

_PLACE = f"(millis << {PLACE_BITS}) + ((SELECT added FROM store) + batch.rowid) % {1 << PLACE_BITS}"
# Where `toward` has no item, as for `all`, the tone is counted.
_MENTIONS = f"""(SELECT unnest(if(is_history, topics, list_append(topics, 'all'))) AS topic,
    coalesce(unnest(toward), label) AS label,
    {_PLACE} AS place, account, wording, half_hour FROM batch)"""
TOPIC_ID = "CASE topic WHEN 'all' THEN 0 ELSE (hash(topic) >> 1)::BIGINT END"
MAY_FLOOD = f"SELECT {TOPIC_ID} AS id, * EXCLUDE (topic) FROM {_MENTIONS} WHERE account > 0 OR wording > 0"

_COUNT = f"""
CREATE OR REPLACE TEMP TABLE counted AS
SELECT topic, (place >> {PLACE_BITS}) // 1000 AS time, {{sign}}count_if(label = 0) AS negative,
    {{sign}}count_if(label = 1) AS neutral, {{sign}}count_if(label = 2) AS positive,
    {{sign}}count_if(label = {SKIPPED}) AS skipped, {{flood}} AS flood
FROM {{rows}} GROUP BY topic, time;

INSERT INTO seconds FROM counted ORDER BY time;

MERGE INTO quarters AS old USING (
    SELECT topic, time - time % {QUARTER} AS quarter, sum(negative) AS negative, sum(neutral) AS neutral,
        sum(positive) AS positive, sum(skipped) AS skipped, sum(flood) AS flood,
        min(time) AS earliest, max(time) AS latest
    FROM counted GROUP BY ALL
) AS new ON old.topic = new.topic AND old.time = new.quarter
WHEN MATCHED THEN UPDATE SET negative = old.negative + new.negative, neutral = old.neutral + new.neutral,
    positive = old.positive + new.positive, skipped = old.skipped + new.skipped,
    flood = old.flood + new.flood, earliest = least(old.earliest, new.earliest),
    latest = greatest(old.latest, new.latest)
WHEN NOT MATCHED THEN INSERT;
"""
COUNT = _COUNT.format(rows=_MENTIONS, sign="", flood=0)
# A quarter of an hour that has been dropped has nothing to take back.
_FLOODED = f"""(SELECT topic, place, label FROM flooded JOIN quarters ON id = {TOPIC_ID}
    AND quarters.time = (place >> {PLACE_BITS}) // {QUARTER * 1000} * {QUARTER})"""
COUNT_FLOODS = _COUNT.format(rows=_FLOODED, sign="-", flood="count(*)")
MARK_FLOODS = "".join(
    f"""UPDATE {table} SET flood = true FROM flooded
    WHERE {table}.place = flooded.place AND flooded.id = {TOPIC_ID};
    UPDATE {table} SET flood_in_all = true WHERE place IN (SELECT place FROM flooded WHERE id = 0);"""
    for table in ("fresh", "settled")
)
MARK_FILE_MENTIONS = """UPDATE file_mentions AS own SET flood = true
FROM flooded WHERE own.id = flooded.id AND own.place = flooded.place"""

ACCOUNT_IN_ID = "CASE WHEN starts_with(id, 'at://') THEN split_part(id, '/', 3) END"  # as in Bluesky's
# As in a reservoir, a tweet's chance of being in the sample of all traffic falls as its quarter fills.
CHOOSE = f"""
SELECT number, hash(id, millis) % {DRAWS} AS draw, coalesce(len(topics), 0) > 0 AS watched,
    draw / {DRAWS} * total < $sample AND NOT is_history AS sampled
FROM batch
JOIN (SELECT time, negative + neutral + positive + skipped + flood AS total FROM quarters WHERE topic = 'all')
    ON time = millis // {QUARTER * 1000} * {QUARTER}
WHERE (sampled OR watched) AND NOT deleted ORDER BY number
"""
KEEP = f"""
INSERT INTO fresh
SELECT unnest(topics), generate_subscripts(topics, 1) = 1 AND NOT is_history,
    * EXCLUDE (topics, toward, is_history),
    coalesce(unnest(toward), label)
FROM (
    SELECT CASE WHEN watched THEN topics ELSE ['all'] END AS topics, sampled, draw,
        place, label, confidence,
        md5_number_lower(id), md5_number_lower(author_id), md5_number_lower(retweet_of), id, text_at,
        text_bytes, lang, model, epoch(TRY_CAST(created_at AS TIMESTAMP)),
        author, author_id, retweet, retweet_of, (SELECT added FROM store), false, false, toward,
        is_history
    FROM (SELECT * REPLACE (coalesce({ACCOUNT_IN_ID}, author_id) AS author_id), {_PLACE} AS place
        FROM batch)
    JOIN chosen USING (number)
)
"""

# The last version of each edited post that is in the store.
EDITED = """
SELECT number, id_hash, lang, label, confidence, model, topics, toward
FROM (SELECT DISTINCT ON (id) * EXCLUDE (text), md5_number_lower(id) AS id_hash
    FROM arriving ORDER BY number DESC)
SEMI JOIN tweets USING (id_hash) WHERE NOT deleted
"""
EDIT = """
UPDATE {} AS old SET text_at = new.text_at, text_bytes = new.text_bytes, lang = new.lang, label = new.label,
    confidence = new.confidence, model = new.model,
    toward = coalesce(new.toward[list_position(new.topics, old.topic)], new.label)
FROM chosen AS new WHERE old.id_hash = new.id_hash
"""

# An answer's post is known by its id and its length, since ids can repeat.
CORRECT = """
INSERT OR REPLACE INTO corrections
SELECT md5_number_lower(text), topic, label, $now, random, reviewer, md5_number_lower(id), strlen(text)
FROM answers
"""

# The counts of the quarter of an hour in which `$since` falls are made again from its earlier seconds.
UNCOUNT = (
    "DELETE FROM seconds WHERE topic = $topic AND time >= $since",
    f"DELETE FROM quarters WHERE topic = $topic AND time > $since - {QUARTER}",
    f"""INSERT INTO quarters SELECT topic, time - time % {QUARTER}, sum(COLUMNS(* EXCLUDE (topic, time))),
        min(time), max(time)
    FROM seconds WHERE topic = $topic AND time >= $since - $since % {QUARTER} GROUP BY 1, 2""",
)

# In this order a sample of one topic lies in a few blocks of the file, and not in all of them.
SETTLE = "INSERT INTO settled FROM fresh ORDER BY topic, draw; TRUNCATE fresh"
