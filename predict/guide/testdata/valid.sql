# Every beginning of these queries must be allowed, byte by byte.
SELECT 1
select name from pet;
SELECT DISTINCT T1.name, T2.city FROM pet AS T1 JOIN owner AS T2 ON T1.owner_id = T2.id WHERE T1.age >= 1.5e3
SELECT animal.name, "owner"."city", `post code`, [post code] FROM pet animal, owner
SELECT T1.* FROM pet T1 LEFT OUTER JOIN owner T2 ON T2.id = T1.owner_id
SELECT pet.name FROM main.pet NOT INDEXED
SELECT id, name FROM pet JOIN owner USING (id, name)
SELECT name FROM pet NATURAL JOIN owner
SELECT T1.name FROM pet AS T1 JOIN visit AS T2 ON T3.id = T1.owner_id JOIN owner AS T3
SELECT T1.age, T1.city FROM pet AS T1 JOIN owner AS T1
SELECT age FROM (pet JOIN visit ON pet.id = visit.pet_id) JOIN owner
SELECT max(total), index_of FROM (SELECT count(*) AS total, 1 AS index_of FROM pet GROUP BY owner_id)
SELECT counted.n FROM owner JOIN (SELECT count(*) n, owner_id FROM pet GROUP BY 2) AS counted ON counted.owner_id = owner.id
SELECT (SELECT count(*) FROM pet WHERE pet.owner_id = o.id) AS tables FROM owner o ORDER BY tables DESC NULLS LAST LIMIT 1, 2
SELECT name FROM owner WHERE NOT EXISTS (SELECT * FROM pet WHERE owner_id = owner.id) AND id NOT IN (1, 2) AND city NOT LIKE 'it''s %' ESCAPE '\'
SELECT name FROM pet WHERE age NOT BETWEEN 1 AND 0x1F OR name IS NOT DISTINCT FROM "Rex" OR age != .5 OR name = x'00ff' OR age NOT NULL
SELECT name FROM pet WHERE (name, age) IN (SELECT name, id FROM owner) AND (id, age) = (1, 2) AND (id, age) IN (VALUES (1, 2))
SELECT name, count(*) FROM pet GROUP BY name UNION ALL SELECT city, id FROM owner ORDER BY count(*) DESC
SELECT * FROM pet EXCEPT SELECT * FROM pet WHERE age > 3
SELECT * FROM pet JOIN visit INTERSECT SELECT * FROM pet JOIN visit
SELECT count (*), count(DISTINCT name) FILTER (WHERE age > 1), group_concat(name, ';' ORDER BY age) FROM pet HAVING count(*) > 1
SELECT replace(replace(substr(name, instr(name, 'a'), 2), 'b', ''), 'c', ''), iif(age > 1, iif(age > 2, 1, 2), 3), random() FROM pet
SELECT name FROM pet WHERE max(age, 1) > 2 ORDER BY name COLLATE NOCASE
SELECT CASE WHEN age > 1 THEN CAST(age AS DECIMAL(10, 2)) ELSE strftime('%Y', CURRENT_TIMESTAMP) END FROM pet
SELECT rank() OVER (PARTITION BY owner_id ORDER BY age ROWS BETWEEN 1 PRECEDING AND CURRENT ROW), sum(count(*)) OVER () FROM pet
SELECT lag(age, 1) OVER w FROM pet WINDOW w AS (ORDER BY id)
WITH old AS (SELECT * FROM pet WHERE age > 9), named (a, b) AS (SELECT name, age FROM old) SELECT named.a, b FROM named
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers) SELECT n FROM numbers
WITH p AS (SELECT p.id, p.name, p.age, p.owner_id, p.id + 1, p.id + 2, p.id + 3, p.id + 4 FROM pet p) SELECT picked.age FROM p picked ORDER BY picked.age
SELECT value, json_extract('{"a": 1}', '$.a') FROM json_each('[1, 2]')
SELECT rowid /* a comment */ FROM pet -- and another
SELECT name FROM sqlite_master
SELECT größe, 'é' FROM visit
SELECT 1 FROM pet JOIN owner WHERE age > (SELECT avg(age) FROM pet WHERE id IN (SELECT id FROM owner))
[postgres]
SELECT DISTINCT ON (city) to_char(id, '9'), id::text, EXTRACT(YEAR FROM now() - INTERVAL '1 day') FROM owner WHERE city ILIKE 'a' AND id = ANY (SELECT 1) FETCH FIRST 1 ROWS ONLY
SELECT T1.name FROM pet T1 WHERE date_part('year', DATE '2020-01-01') > 1
[mysql]
SELECT DATE_FORMAT(NOW(), "%Y"), `post code`, group_concat(city SEPARATOR '\'') FROM owner WHERE id > DATE_SUB(CURDATE(), INTERVAL 1 DAY) GROUP BY id WITH ROLLUP
[sqlserver]
SELECT TOP 1 [post code], DATEDIFF(DAY, id, GETDATE()) FROM owner
[oracle]
SELECT p.name FROM pet p WHERE ROWNUM <= 1

[sqlite]
SELECT pet.name, T2.age FROM pet JOIN pet AS T2 ON pet.owner_id = T2.id
SELECT pet.name FROM pet JOIN pet AS older ON pet.age < older.age
