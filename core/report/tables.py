"""The store's tables, and the statements that add a batch to them."""

FORMAT = 1
SKIPPED = 3  # the label of a tweet that is blank, or in a language that no model reads
QUARTER = 900  # seconds; every time zone's hours and days start on one
# A tweet's `place` is its Unix milliseconds and then its number, so one integer orders and pages the tweets.
PLACE_BITS = 20
DRAWS = 1 << 16  # a tweet's `draw` is below this, at random: those under a threshold are a uniform sample

_COUNTS = "topic VARCHAR, time BIGINT, negative INTEGER, neutral INTEGER, positive INTEGER, skipped INTEGER"
# A row for each topic that a tweet is in. One of them is its `first`, which stands for it in all traffic.
_TWEETS = """topic VARCHAR, first BOOLEAN, sampled BOOLEAN, draw USMALLINT, place BIGINT, label TINYINT,
    confidence FLOAT, id_hash UBIGINT, author_hash UBIGINT, id VARCHAR, text VARCHAR, lang VARCHAR,
    model VARCHAR"""

CREATE = f"""
CREATE TABLE store (format INTEGER, source VARCHAR, added BIGINT, detail_from BIGINT);
CREATE TABLE positions (topic VARCHAR, part INTEGER, last_offset BIGINT, timestamp BIGINT,
    PRIMARY KEY (topic, part));
CREATE TABLE seconds ({_COUNTS});
CREATE TABLE quarters ({_COUNTS}, earliest BIGINT, latest BIGINT);
CREATE TABLE fresh ({_TWEETS});
CREATE TABLE settled ({_TWEETS});
CREATE VIEW tweets AS FROM settled UNION ALL FROM fresh;
CREATE TABLE seen (number BIGINT, millis BIGINT, fingerprint UBIGINT);
CREATE TABLE corrections (text_hash UBIGINT PRIMARY KEY, label TINYINT, time BIGINT);
CREATE TABLE alerts (topic VARCHAR, start BIGINT, kind VARCHAR, record VARCHAR,
    PRIMARY KEY (topic, start, kind));
CREATE TABLE changes (topic VARCHAR, time BIGINT, definition VARCHAR);
"""

EVERY_ROW = "CREATE OR REPLACE TEMP TABLE batch AS FROM arriving"
# A worker that starts again writes the same tweet with the same time, from the same place in the raw topic.
UNSEEN_ROWS = """
CREATE OR REPLACE TEMP TABLE batch AS
SELECT DISTINCT ON (millis, fingerprint) *
FROM (SELECT *, md5_number_lower(concat(origin, '/', id, text)) AS fingerprint FROM arriving)
ANTI JOIN (FROM seen WHERE millis BETWEEN $earliest AND $latest) USING (millis, fingerprint)
"""
REMEMBER = "INSERT INTO seen SELECT (SELECT added FROM store) + rowid, millis, fingerprint FROM batch"

COUNT = f"""
CREATE OR REPLACE TEMP TABLE counted AS
SELECT topic, millis // 1000 AS time, count_if(label = 0) AS negative, count_if(label = 1) AS neutral,
    count_if(label = 2) AS positive, count_if(label = {SKIPPED}) AS skipped
FROM (SELECT unnest(list_append(topics, 'all')) AS topic, millis, label FROM batch) GROUP BY ALL;

INSERT INTO seconds FROM counted ORDER BY time;

MERGE INTO quarters AS old USING (
    SELECT topic, time - time % {QUARTER} AS quarter, sum(negative) AS negative, sum(neutral) AS neutral,
        sum(positive) AS positive, sum(skipped) AS skipped, min(time) AS earliest, max(time) AS latest
    FROM counted GROUP BY ALL
) AS new ON old.topic = new.topic AND old.time = new.quarter
WHEN MATCHED THEN UPDATE SET negative = old.negative + new.negative, neutral = old.neutral + new.neutral,
    positive = old.positive + new.positive, skipped = old.skipped + new.skipped,
    earliest = least(old.earliest, new.earliest), latest = greatest(old.latest, new.latest)
WHEN NOT MATCHED THEN INSERT;
"""

# As in a reservoir, a tweet's chance of being in the sample of all traffic falls as its quarter fills.
KEEP = f"""
INSERT INTO fresh
SELECT unnest(topics), generate_subscripts(topics, 1) = 1, sampled, draw, place, label, confidence, id_hash,
    author_hash, id, text, lang, model
FROM (
    SELECT batch.* REPLACE (CASE WHEN len(topics) > 0 THEN topics ELSE ['all'] END AS topics),
        hash(id, millis) % {DRAWS} AS draw,
        draw / {DRAWS} * (negative + neutral + positive + skipped) < $sample AS sampled,
        (millis << {PLACE_BITS}) + ((SELECT added FROM store) + batch.rowid) % {1 << PLACE_BITS} AS place,
        md5_number_lower(id) AS id_hash, md5_number_lower(author) AS author_hash
    FROM batch JOIN quarters ON topic = 'all' AND time = millis // {QUARTER * 1000} * {QUARTER}
    WHERE (sampled OR len(batch.topics) > 0) AND NOT deleted
)
"""

EDIT = """
UPDATE {} AS old SET text = new.text, lang = new.lang, label = new.label, confidence = new.confidence,
    model = new.model
FROM (SELECT DISTINCT ON (id) * FROM arriving ORDER BY number DESC) AS new
WHERE old.id_hash = md5_number_lower(new.id)
"""

# In this order a sample of one topic lies in a few blocks of the file, and not in all of them.
SETTLE = "INSERT INTO settled FROM fresh ORDER BY topic, draw; TRUNCATE fresh"
REWRITE = "CREATE OR REPLACE TABLE settled AS FROM tweets ORDER BY topic, draw; TRUNCATE fresh"
