-- The columns, of the table and of its history, whose values were last seen to have no one type, as JSON.
-- Only a read of everything looks through them again.
ALTER TABLE _freshet_tables ADD COLUMN mixed_columns TEXT;
