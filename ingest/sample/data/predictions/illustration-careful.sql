SELECT COUNT(book_id) AS books FROM book
SELECT title FROM book WHERE genre = 'Crime'
SELECT country FROM author GROUP BY country
SELECT title, price FROM book WHERE price = (SELECT MAX(price) FROM book)
SELECT * FROM customer WHERE city = 'Leeds'
SELECT genre, SUM(price) / COUNT(price) FROM book GROUP BY genre
SELECT title FROM book WHERE title LIKE '%River%'
SELECT title FROM book JOIN author USING (author_id) WHERE country = 'Ireland' ORDER BY published_year DESC
SELECT a.name FROM author AS a JOIN book AS b ON a.author_id = b.author_id GROUP BY a.author_id ORDER BY count(*) DESC LIMIT 1
SELECT a.name FROM author a LEFT JOIN book b ON b.author_id = a.author_id WHERE b.book_id IS NULL
SELECT count(*) FROM orders WHERE status = 'C'
SELECT sum(i.quantity * b.price) FROM orders AS o JOIN order_item AS i ON o.order_id = i.order_id JOIN book AS b ON i.book_id = b.book_id WHERE o.status = 'D'
SELECT c.name, count(*) FROM customer AS c JOIN orders AS o ON c.customer_id = o.customer_id GROUP BY c.customer_id, c.name HAVING count(*) >= 2
SELECT title FROM book WHERE price > (SELECT avg(price) FROM book)
SELECT substr(ordered_on, 1, 4) AS year, COUNT(*) FROM orders GROUP BY year
SELECT a.name FROM author a JOIN book b ON a.author_id = b.author_id WHERE b.genre IN ('Crime', 'Poetry') GROUP BY a.name HAVING COUNT(DISTINCT b.genre) = 2
SELECT title FROM book AS b WHERE NOT EXISTS (SELECT 1 FROM order_item AS i WHERE i.book_id = b.book_id)
SELECT CAST(SUM(pages > 350) AS REAL) * 100 / COUNT(*) FROM book
SELECT genre, title, MIN(price) FROM book GROUP BY genre
WITH sold AS (SELECT book_id, sum(quantity) AS copies FROM order_item GROUP BY book_id) SELECT b.title, s.copies FROM sold AS s JOIN book AS b ON b.book_id = s.book_id ORDER BY s.copies DESC, b.title LIMIT 2
SELECT count(*) FROM station WHERE district = 'Harbour'
SELECT name FROM station ORDER BY docks DESC
SELECT min(minutes), max(minutes), avg(minutes) FROM trip
SELECT name FROM station WHERE opened_year >= 2017 AND opened_year <= 2019
SELECT district, sum(docks) FROM station GROUP BY district
SELECT count(DISTINCT model) FROM bike WHERE is_electric = 1
SELECT r.name FROM rider AS r JOIN trip AS t ON r.rider_id = t.rider_id WHERE t.end_station_id IS NULL
SELECT s.name FROM station AS s JOIN trip AS t ON s.station_id = t.start_station_id GROUP BY s.station_id, s.name ORDER BY count(*) DESC LIMIT 1
SELECT a.name, b.name FROM trip AS t JOIN station AS a ON t.start_station_id = a.station_id JOIN station AS b ON t.end_station_id = b.station_id ORDER BY t.distance_km DESC LIMIT 1
SELECT count(*) FROM trip WHERE start_station_id = end_station_id
SELECT plan, SUM(distance_km) AS total_km FROM trip NATURAL JOIN rider GROUP BY plan
SELECT name FROM rider WHERE rider_id NOT IN (SELECT rider_id FROM trip)
SELECT COUNT(*) FROM trip WHERE started_at BETWEEN '2024-06-01' AND '2024-06-30'
SELECT sum(t.distance_km) * 60 / sum(t.minutes) FROM trip AS t JOIN bike AS b ON t.bike_id = b.bike_id WHERE b.is_electric = 1
SELECT s.name, count(t.trip_id) FROM station AS s LEFT JOIN trip AS t ON s.station_id = t.end_station_id GROUP BY s.station_id, s.name
SELECT name FROM station WHERE district = 'Centre' OR docks < 12
SELECT count(*) FROM trip WHERE strftime('%H', started_at) IN ('07', '08')
SELECT name FROM rider WHERE age = (SELECT MIN(age) FROM rider)
SELECT COUNT(*) * 1.0 / COUNT(DISTINCT rider_id) FROM trip
SELECT district, name, rank() OVER (PARTITION BY district ORDER BY docks DESC) FROM station
SELECT name FROM department WHERE building = 'Ash House'
SELECT SUM(budget) AS total_budget FROM department;
SELECT name FROM student WHERE `entry year` = 2022 ORDER BY name ASC
SELECT code, title FROM course WHERE title LIKE 'Introduction%'
SELECT name, salary FROM instructor ORDER BY salary DESC LIMIT 3
SELECT title FROM course WHERE instructor_id IS NULL
SELECT d.name, avg(i.salary) FROM department AS d JOIN instructor AS i ON d.department_id = i.department_id GROUP BY d.name
SELECT i.name FROM instructor AS i JOIN instructor AS m ON i.mentor_id = m.instructor_id WHERE i.salary > m.salary
SELECT DISTINCT s.name FROM student AS s JOIN enrolment AS e ON s.student_id = e.student_id WHERE e.mark < 40
SELECT COUNT(*) FROM enrolment e JOIN course c ON e.course_code = c.code WHERE c.title = 'Introduction to Programming'
SELECT c.title FROM course AS c JOIN enrolment AS e ON c.code = e.course_code GROUP BY c.code, c.title HAVING avg(e.mark) > 70
SELECT s.name, c.title FROM enrolment AS e JOIN student AS s ON e.student_id = s.student_id JOIN course AS c ON e.course_code = c.code WHERE e.term = '2024S' ORDER BY e.mark DESC LIMIT 1
SELECT sum(c.credits) FROM student AS s JOIN enrolment AS e ON s.student_id = e.student_id JOIN course AS c ON e.course_code = c.code WHERE s.name = 'Ben Okafor' AND e.mark >= 40
SELECT name FROM department WHERE department_id NOT IN (SELECT department_id FROM instructor UNION SELECT department_id FROM student)
SELECT name FROM instructor AS i WHERE salary > (SELECT avg(salary) FROM instructor WHERE department_id = i.department_id)
SELECT CASE WHEN mark >= 70 THEN 'distinction' ELSE 'other' END AS band, count(*) FROM enrolment WHERE mark IS NOT NULL GROUP BY band
SELECT name FROM student WHERE student_id IN (SELECT e.student_id FROM enrolment AS e JOIN course AS c ON e.course_code = c.code WHERE c.title = 'Calculus' INTERSECT SELECT e.student_id FROM enrolment AS e JOIN course AS c ON e.course_code = c.code WHERE c.title = 'Databases')
SELECT max(budget) - min(budget) FROM department
SELECT s.name, e.course_code FROM student AS s JOIN enrolment AS e ON s.student_id = e.student_id GROUP BY s.name, e.course_code HAVING count(*) > 1
WITH RECURSIVE mentored(id) AS (SELECT i.instructor_id FROM instructor AS i JOIN instructor AS m ON i.mentor_id = m.instructor_id WHERE m.name = 'Petra Quill' UNION SELECT i.instructor_id FROM instructor AS i JOIN mentored ON i.mentor_id = mentored.id) SELECT name FROM instructor WHERE instructor_id IN (SELECT id FROM mentored)
