# A text that the guide refuses, and the same once mended. A final $ stands for the model's stop token.
SELECT T1.city, T2.age FROM pet AS T1 JOIN owner AS T2 ON T1.owner_id = T2.id WHERE ==> SELECT T2.city, T1.age FROM pet AS T1 JOIN owner AS T2 ON T1.owner_id = T2.id WHERE
SELECT count(T1.city) FROM pet T1 JOIN owner T2 ON T1.owner_id = T2.id LIM ==> SELECT count(T2.city) FROM pet T1 JOIN owner T2 ON T1.owner_id = T2.id LIM
SELECT T1.age FROM pet$ ==> SELECT pet.age FROM pet$
SELECT name FROM pet p JOIN owner o ON p.owner_id = o.id; ==> SELECT p.name FROM pet p JOIN owner o ON p.owner_id = o.id;
SELECT name FROM pet AS T1 JOIN owner AS T2 ON ==> SELECT T1.name FROM pet AS T1 JOIN owner AS T2 ON
SELECT 1 FROM pet T1, owner T2 WHERE T1.ci ==> SELECT 1 FROM pet T1, owner T2 WHERE T2.ci
SELECT 1 FROM pet T1, owner T2 ORDER BY T1."post code" ==> SELECT 1 FROM pet T1, owner T2 ORDER BY T2."post code"
SELECT 1 FROM pet WHERE id IN (SELECT T1.pet_id FROM visit) ==> SELECT 1 FROM pet WHERE id IN (SELECT visit.pet_id FROM visit)

# A table that is missing is joined along the keys.
SELECT age FROM pet WHERE city = ==> SELECT age FROM pet JOIN owner ON owner.id = pet.owner_id WHERE city =
SELECT name, day FROM owner$ ==> SELECT owner.name, day FROM owner JOIN pet ON owner.id = pet.owner_id JOIN visit ON pet.id = visit.pet_id$
SELECT T1.day FROM pet AS T1 GROUP BY ==> SELECT visit.day FROM pet AS T1 JOIN visit ON T1.id = visit.pet_id GROUP BY

# So is one whose condition names a column that it lacks.
SELECT 1 FROM pet T1 JOIN visit T2 ON T1.id = T2.id ==> SELECT 1 FROM pet T1 JOIN visit AS T2 ON T1.id = T2.pet_id
SELECT 1 FROM owner T1 JOIN visit T2 ON T1.id = T2.own ==> SELECT 1 FROM owner T1 JOIN pet ON T1.id = pet.owner_id JOIN visit AS T2 ON pet.id = T2.pet_id

# A name that no table has becomes the one that shares most of its words. Tables' names do not count.
SELECT pet_age FROM pet$ ==> SELECT age FROM pet$
SELECT avg(T1.ageInYears), T1.PostCode FROM owner T1 WHERE
SELECT T1.PostCode, cities FROM owner T1 WHERE ==> SELECT T1."post code", city FROM owner T1 WHERE
SELECT 1 FROM pet T1, owner T2 WHERE T1.home_city ==> SELECT 1 FROM pet T1, owner T2 WHERE T2.city
SELECT zip_code FROM owner$
SELECT name_age FROM pet$
SELECT 1 FROM (SELECT name AS Fname, name AS LName FROM pet) T1 WHERE T1.pet_name

# No table has the column, the join is not an inner one, or more tables may come.
SELECT T1.age, T1.colour FROM owner AS T1 JOIN pet AS T2 WHERE
SELECT 1 FROM pet T1 LEFT JOIN visit T2 ON T1.id = T2.id WHERE
SELECT T2.age FROM pet AS T1 JOIN
