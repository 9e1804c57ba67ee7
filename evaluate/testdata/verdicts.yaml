# Each case gives the verdict under `all` rules, or under each by name. Text after
# a colon must be in the reason. spider-distinct follows spider unless it is named.
- name: a column named value
  setup: CREATE TABLE box(value); INSERT INTO box VALUES (4), (6)
  gold: SELECT avg(value) FROM box
  sql: select AVG(value) from box where 'value' = 'val' || 'ue'
  want: {all: match}
- name: value as a placeholder
  gold: SELECT a FROM t WHERE a > 1
  sql: SELECT a FROM t WHERE a > value
  want: {all: "error: no such column", spider: match}
- name: an operator in two tokens
  gold: SELECT a FROM t WHERE a >= 3
  sql: SELECT a FROM t WHERE a > = 3 AND a ! = 0
  want: {all: error, spider: match}
- name: rewrites leave strings alone
  gold: SELECT 'a >= b', '2020', 'distinct'
  sql: SELECT 'a > = b', 'YEAR(CURDATE())', 'distinct'
  want: {all: mismatch}
- name: the current year
  gold: SELECT 2020 - a FROM t
  sql: SELECT year( curdate() )-a FROM t
  want: {all: error, spider: match}
- name: endless work
  sql: WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r) SELECT count(*) FROM r
  timeout: 20ms
  want: {all: timeout}
- name: endless rows
  sql: WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r) SELECT n FROM r
  want: {all: "error: more than 10000 rows"}
- name: another aggregate
  gold: SELECT max(a), count(a) FROM t
  sql: SELECT avg(a), count(a) FROM t
  want: {all: "mismatch: returns (2.0, 2) where the gold has (3, 2)"}
- name: swapped arms
  gold: SELECT a FROM t INTERSECT SELECT b FROM t
  sql: SELECT b FROM t INTERSECT SELECT a FROM t
  want: {all: match}
- name: duplicates and order
  gold: SELECT column1 FROM (VALUES (1), (2)) ORDER BY 1
  sql: VALUES (2), (1), (1)
  want: {all: "mismatch: duplicate rows", bird: match}
- name: swapped columns
  gold: SELECT a, b FROM t
  sql: SELECT b, a FROM t
  want: {all: match, bird: "mismatch: column order"}
- name: cells swapped in one row only
  gold: VALUES (1, 2), (3, 4)
  sql: VALUES (1, 2), (4, 3)
  want: {all: "mismatch: other rows"}
- name: both empty
  gold: SELECT a FROM t WHERE 0
  sql: SELECT b FROM t WHERE a > 9
  want: {all: match}
  vacuous: true
- name: empty with other widths
  gold: SELECT a FROM t WHERE 0
  sql: SELECT a, b FROM t WHERE 0
  want: {all: match, strict: "mismatch: 2 columns, the gold 1"}
  vacuous: true
- name: rounding
  gold: SELECT 0.6
  sql: SELECT 0.1 + 0.2 + 0.3
  want: {all: "mismatch: last digits", strict: match}
- name: numbers are not sorted as text
  gold: VALUES (9.9999999999), (50)
  sql: VALUES (50), (10.0000000001)
  want: {all: mismatch, strict: match}
- name: neighbouring identifiers
  gold: SELECT 123456789, 0.5
  sql: SELECT 123456790, 0.5
  want: {all: mismatch}
- name: tolerance does not chain
  gold: VALUES (1.0), (1.00000000009), (1.00000000009)
  sql: VALUES (1.00000000018), (1.00000000018), (1.00000000018)
  want: {all: mismatch}
- name: an integer equals its float
  gold: SELECT 1, 15
  sql: SELECT 1.0, 15
  want: {all: match}
- name: a number is not its text
  gold: SELECT 1
  sql: SELECT '1'
  want: {all: "mismatch: only the type"}
- name: infinity is near nothing
  gold: SELECT 1e999
  sql: SELECT 1e308
  want: {all: mismatch}
- name: text that is not UTF-8
  gold: SELECT CAST(x'61ff' AS TEXT)
  sql: SELECT CAST(x'61fe' AS TEXT)
  want: {all: mismatch}
- name: DISTINCT
  gold: SELECT count(DISTINCT b) FROM t
  sql: SELECT count(b) FROM t
  want: {all: mismatch, spider: match, spider-distinct: mismatch}
- name: IS DISTINCT FROM is no quantifier
  gold: SELECT a FROM t WHERE a <> 1
  sql: SELECT a FROM t WHERE a IS DISTINCT FROM 1
  want: {all: match}
- name: wrong order
  gold: SELECT a FROM t ORDER BY a
  sql: SELECT a FROM t ORDER BY a DESC
  want: {all: "mismatch: wrong order", bird: match}
- name: order in a subquery only
  gold: SELECT a FROM t WHERE b = (SELECT b FROM t ORDER BY b LIMIT 1)
  sql: SELECT a FROM t ORDER BY a DESC
  want: {all: match, spider: "mismatch: wrong order"}
- name: order across a line break
  gold: "SELECT a FROM t ORDER\nBY a"
  sql: SELECT a FROM t ORDER BY a DESC
  want: {all: match, strict: "mismatch: wrong order"}
- name: tied rows
  gold: SELECT k, count(*) FROM g GROUP BY k ORDER BY count(*) DESC
  sql: VALUES ('x', 2), ('z', 1), ('y', 1)
  also: VALUES ('x', 2), ('y', 1), ('z', 1)
  want: {strict: match}
- name: a row out of its tie
  gold: SELECT k FROM g GROUP BY k ORDER BY count(*) DESC
  sql: VALUES ('y'), ('x'), ('z')
  want: {strict: "mismatch: wrong order"}
- name: LIMIT cuts a tie
  gold: SELECT k, count(*) AS n FROM g GROUP BY k ORDER BY n DESC LIMIT 2
  sql: VALUES (2, 'x'), (1, 'z')
  also: VALUES ('x', 2), ('y', 1)
  want: {strict: match}
- name: a tied row is taken once
  gold: SELECT k FROM g GROUP BY k ORDER BY count(*) LIMIT 2
  sql: VALUES ('y'), ('y')
  want: {strict: mismatch}
- name: a row beyond the tie
  gold: SELECT k FROM g GROUP BY k ORDER BY count(*) LIMIT 1
  sql: SELECT 'x'
  want: {all: mismatch}
- name: OFFSET cuts a tie
  gold: SELECT k FROM g GROUP BY k ORDER BY count(*) LIMIT 2 OFFSET 1
  sql: VALUES ('y'), ('x')
  also: VALUES ('z'), ('x')
  want: {strict: match}
- name: a long tie
  gold: WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r WHERE n < 900) SELECT n FROM r ORDER BY n > 800 LIMIT 1
  sql: SELECT 800
  want: {strict: match}
- name: a quoted alias inside a key
  gold: SELECT k, count(*) AS "n" FROM g GROUP BY k ORDER BY -"n" LIMIT 1
  sql: SELECT 'y', 1
  want: {strict: mismatch}
- name: a tie on an alias inside a key
  gold: SELECT k, count(*) AS "n" FROM g GROUP BY k ORDER BY abs("n") LIMIT 1
  sql: SELECT 'y', 1
  also: SELECT 'z', 1
  want: {strict: match}
- name: a tie under a star and an ordinal
  gold: SELECT * FROM t ORDER BY 2 LIMIT 1
  sql: SELECT 3, 3
  also: SELECT 1, 3
  want: {strict: match}
- name: a tie in a set operation
  gold: SELECT a, b FROM t UNION SELECT 7, 9 ORDER BY b LIMIT 1
  sql: SELECT 3, 3
  also: SELECT 1, 3
  want: {strict: match}
- name: a tie under DISTINCT
  gold: SELECT DISTINCT k FROM g ORDER BY length(k) LIMIT 2
  sql: VALUES ('z'), ('y')
  want: {strict: match}
- name: a tie without regard to case
  gold: SELECT column1 FROM (VALUES ('a'), ('A'), ('b')) ORDER BY column1 COLLATE NOCASE LIMIT 1
  sql: SELECT 'A'
  also: SELECT 'a'
  want: {strict: match}
- name: a tie by the column's own collation
  setup: CREATE TABLE town(id, name TEXT COLLATE NOCASE); INSERT INTO town VALUES (1, 'a'), (2, 'A'), (3, 'b')
  gold: WITH all_towns AS (SELECT * FROM town) SELECT id FROM all_towns ORDER BY name LIMIT 1
  sql: SELECT 2
  also: SELECT 1
  want: {strict: match}
- name: a key's collation overrides the column's
  setup: CREATE TABLE town(id, name TEXT COLLATE NOCASE); INSERT INTO town VALUES (1, 'a'), (2, 'A'), (3, 'b')
  gold: SELECT id FROM town ORDER BY name COLLATE BINARY LIMIT 1
  sql: SELECT 1
  want: {strict: mismatch}
- name: case breaks a tie by default
  gold: SELECT column1 FROM (VALUES ('a'), ('A'), ('b')) ORDER BY column1 LIMIT 1
  sql: SELECT 'a'
  want: {strict: mismatch}
- name: close keys do not tie
  gold: SELECT column1 FROM (VALUES ('a', 2459000.5), ('b', 2459001.5)) ORDER BY column2 LIMIT 1
  sql: SELECT 'b'
  want: {strict: mismatch}
- name: a bare LIMIT
  gold: SELECT a FROM t LIMIT 1
  sql: SELECT 3
  want: {all: mismatch, strict: match}
- name: a LIMIT on an ordered subquery
  gold: SELECT a FROM (SELECT a FROM t ORDER BY a) LIMIT 1
  sql: SELECT 3
  want: {all: mismatch}
- name: a gold that fails
  gold: SELECT nothing_here FROM t
  sql: SELECT a FROM t
  want: {all: "gold_error: nothing_here"}
- name: a later gold
  gold: SELECT nothing_here FROM t
  alternatives: [SELECT b FROM t, SELECT a FROM t]
  sql: VALUES (3), (1)
  want: {all: match}
- {name: drop, sql: DROP TABLE t, want: {all: refused}}
- {name: delete, gold: SELECT a FROM t WHERE 0, sql: DELETE FROM t, want: {all: refused}}
- {name: attach, sql: "ATTACH ':memory:' AS other", want: {all: refused}}
- {name: pragma, sql: PRAGMA table_info(t), want: {all: refused}}
- {name: two statements, sql: SELECT a FROM t; SELECT 1, want: {all: "refused: more than one"}}
- {name: a comment first, sql: "-- total\nSELECT a FROM t;", want: {all: match}}
- {name: only a comment, gold: SELECT a FROM t WHERE 0, sql: "-- total", want: {all: no_answer}}
- {name: nothing, gold: SELECT a FROM t WHERE 0, sql: " ", want: {all: no_answer}}
- name: text in a DATETIME column
  setup: CREATE TABLE w(d DATETIME); INSERT INTO w VALUES ('soon'), ('2020-01-02')
  gold: SELECT d FROM w
  sql: SELECT d || '' FROM w
  want: {all: match}
- name: a BOOLEAN column and the math functions
  setup: CREATE TABLE w(flag BOOLEAN); INSERT INTO w VALUES (2)
  gold: SELECT flag, 1 FROM w
  sql: SELECT sqrt(4), floor(1.5)
  want: {all: match}
- name: types across engines
  across: true
  gold: SELECT 0.6, '2020-01-02', '2020-01-02 03:04:05', 7, '2.5', 'abc', '08:30'
  sql: SELECT 0.1 + 0.2 + 0.3, '2020-01-02 00:00:00', '2020-01-02T03:04:05.0Z', '7', 2.5, x'616263', '08:30:00'
  want: {all: match}
- name: a code is not a number across engines
  across: true
  gold: SELECT '007'
  sql: SELECT 7
  want: {all: mismatch}
- name: sets of close numbers across engines
  across: true
  gold: VALUES (0.6), (NULL), ('a')
  sql: VALUES ('a'), (0.1 + 0.2 + 0.3), (0.6), (NULL)
  want: {all: mismatch, bird: match}
- {name: a difference in the cents of millions, gold: SELECT 2500002.25, sql: SELECT 2500000.00, want: {all: mismatch}}
- {name: a difference of one in millions, gold: SELECT 6000001.20, sql: SELECT 6000000.20, want: {all: mismatch}}
- {name: whole floats, gold: SELECT 5551234567.0, sql: SELECT 5551239999.0, also: SELECT 5551234568, want: {all: mismatch}}
- {name: large whole floats, gold: SELECT 555123456789012.0, sql: SELECT 555123456789013.0, want: {all: mismatch}}
- {name: floats too large for a fraction, gold: SELECT 1e22 / 3, sql: SELECT 1e22 / 3 + 1e6, want: {all: mismatch, strict: match}}
- {name: Julian days, gold: "SELECT julianday('2020-01-01')", sql: "SELECT julianday('2020-01-03')", want: {all: mismatch}}
- name: a remainder of rounding is zero
  gold: VALUES (0.0), (1)
  sql: VALUES (1), (0.1 + 0.2 - 0.3)
  also: VALUES (1), (1000000.1 + 0.2 - 1000000.3)
  want: {all: mismatch, strict: match}
- {name: a small number is not zero, gold: SELECT 0.0, sql: SELECT 1e-12, want: {all: mismatch}}
- {name: small numbers differ, gold: SELECT 1.6e-19, sql: SELECT 6.6e-34, want: {all: mismatch}}
- name: a tie beyond the row limit
  gold: &long WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r WHERE n < 13000) SELECT n, 'n' || n, n / 7.0 FROM r ORDER BY n > 12000, NULL, 0.5 LIMIT 1
  sql: SELECT 12000, 'n12000', 12000 / 7.0
  also: SELECT 'n11000', 11000 * (1 / 7.0), 11000
  want: {all: mismatch, strict: match}
- name: a row past a tie beyond the row limit
  gold: *long
  sql: SELECT 12001, 'n12001', 12001 / 7.0
  also: SELECT 12000, 'n11000', 12000 / 7.0
  want: {all: mismatch}
- name: a long tie across engines
  across: true
  gold: WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r WHERE n < 6000) SELECT n || '' FROM r ORDER BY iif(n < 5000, 'a', 'A') COLLATE NOCASE LIMIT 1
  sql: SELECT 5999
  want: {strict: match}
- name: a setting before the gold
  gold: SET search_path TO crm
  alternatives: [SELECT a FROM t]
  sql: SELECT a FROM t
  want: {all: "gold_error: SET search_path"}
- name: a setting made by a function
  gold: SELECT set_config('search_path', 'crm', false)
  alternatives: [SELECT a FROM t]
  sql: SELECT a FROM t
  want: {all: "gold_error: set_config"}
- name: long values that part late
  gold: SELECT printf('%.100c', 'é') || ' north'
  sql: SELECT printf('%.100c', 'é') || ' south'
  want: {all: "mismatch: éé south' where the gold has '…éé"}
- name: a difference in a late column
  gold: SELECT 1, 2, 3, 4, 5, 6, 7, 8, 9
  sql: SELECT 1, 2, 3, 4, 5, 6, 7, 0, 9
  want: {all: "mismatch: (1, 2, 3, 4, 5, …, 0, …) where the gold has (1, 2, 3, 4, 5, …, 8, …)"}
