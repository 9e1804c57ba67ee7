# A beginning, and the query that the guide makes of it.
SELECT ==> SELECT 1
SELECT ag ==> SELECT age FROM pet
SELECT count(* ==> SELECT count(*)
SELECT T1.city, T2.ag ==> SELECT T1.city, T2.age FROM owner AS T1, pet AS T2
SELECT T1.city FROM owner ==> SELECT T1.city FROM owner AS T1
SELECT T1.city, T2.age FROM pet AS T ==> SELECT T1.city, T2.age FROM pet AS T2, owner AS T1
SELECT name FROM pet WHERE name = 'Re ==> SELECT name FROM pet WHERE name = 'Re'
SELECT name FROM pet WHERE id IN (SELECT pet_ ==> SELECT name FROM pet WHERE id IN (SELECT pet_id FROM visit)
SELECT name, age FROM pet UNION SELECT city ==> SELECT name, age FROM pet UNION SELECT city, 1 FROM owner
SELECT substr(name ==> SELECT substr(name, 1) FROM pet
SELECT count(*) AS order ==> SELECT count(*) AS order_
SELECT name FROM pet animal ==> SELECT name FROM pet animal
SELECT rank( ==> SELECT rank() OVER ()
SELECT id FROM pet JOIN owner ==> SELECT id FROM pet JOIN owner USING (id)

# Only a made-up table or a rare form can save these.
SELECT colour ==> far-fetched
SELECT animal.age ==> far-fetched
SELECT T1.age, T1.city ==> far-fetched
SELECT T1.city FROM pet AS T1 JOIN ==> far-fetched
SELECT name FROM pet ORDER BY count(*) ==> far-fetched
SELECT city FROM pet WHERE ==> far-fetched
SELECT city FROM pet GROUP ==> far-fetched
SELECT city FROM pet WHER ==> far-fetched
SELECT city FROM pet -- no more ==> far-fetched

# Names
SELECT name FROM pets ==> refused
SELECT name FROM pet WHERE colour ==> refused
SELECT city FROM pet WHERE  ==> refused
SELECT T1.city FROM pet AS T1 WHERE  ==> refused
SELECT pet.name FROM pet AS T1 WHERE  ==> refused
SELECT 1 FROM pet JOIN owner WHERE name = ==> refused
SELECT name FROM pet JOIN owner ON  ==> refused
WITH old AS (SELECT colour FROM pet) ==> refused

# What SQLite refuses though it resolves
SELECT name FROM pet WHERE count(*) ==> refused
SELECT name FROM pet GROUP BY sum( ==> refused
SELECT year( ==> refused
SELECT length(name, ==> refused
SELECT count(DISTINCT name, ==> refused
SELECT name FROM pet UNION SELECT name, ==> refused
SELECT name, age FROM pet UNION SELECT name FROM  ==> refused
SELECT name FROM pet UNION SELECT name FROM owner ORDER BY age ==> refused
SELECT name FROM pet ORDER BY name UNION ==> refused
SELECT name FROM pet ORDER BY 2 ==> refused
SELECT name FROM pet WHERE id IN (SELECT id, ==> refused
SELECT name FROM pet WHERE id = ? ==> refused
SELECT name FROM pet LIMIT 'all' ==> refused
DELETE ==> refused

[postgres]
SELECT name FROM pet WHERE pet.colour = ==> refused
SELECT name FROM pet UNION SELECT name, ==> refused
SELECT name FROM pet WHERE count(*) ==> refused
SELECT name FROM pet GROUP BY sum( ==> refused
