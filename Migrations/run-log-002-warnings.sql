-- The warnings that stand. Read job_status instead: this table may change.
CREATE TABLE standing_warnings (
  job      TEXT NOT NULL,
  hook     TEXT NOT NULL,  -- the event whose hook failed, or '' for the job's own
  warnings TEXT NOT NULL,  -- one a line
  PRIMARY KEY (job, hook)
) WITHOUT ROWID;

DROP VIEW job_status;
CREATE VIEW job_status AS
SELECT
  job,
  CASE
    WHEN paused THEN 'paused'
    WHEN consecutive_failures > 0 THEN 'failing'
    WHEN (julianday('now') - julianday(coalesce(last_success_at, added_at))) * 86400 > stale_after_seconds
      THEN 'stale'
    WHEN last_success_at IS NULL THEN 'new'
    ELSE 'fresh'
  END AS health,
  last_run_at, last_success_at, last_change_at,
  iif(paused, NULL, next_run_at) AS next_run_at,
  iif(paused, 'paused', reason) AS reason,
  consecutive_failures,
  (SELECT group_concat(warnings, char(10)) FROM standing_warnings WHERE standing_warnings.job = jobs.job) AS warnings
FROM jobs
WHERE position IS NOT NULL
ORDER BY position;
