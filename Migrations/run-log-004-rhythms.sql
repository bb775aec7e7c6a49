-- What each job has learned of its source, in a form that only freshet reads. It is apart from `jobs`, which
-- is read whole at every start.
CREATE TABLE rhythms (
  job    TEXT PRIMARY KEY,
  rhythm BLOB NOT NULL
);
INSERT INTO rhythms SELECT job, rhythm FROM jobs WHERE rhythm IS NOT NULL;
UPDATE jobs SET rhythm = NULL;

-- 1 while the job owes a webhook a run.
ALTER TABLE jobs ADD COLUMN webhook_owed INTEGER NOT NULL DEFAULT 0;
