-- A small college. Every name and figure is invented.
CREATE TABLE department (
  department_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  building TEXT,
  budget INTEGER
);
CREATE TABLE instructor (
  instructor_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  department_id INTEGER NOT NULL REFERENCES department (department_id),
  salary INTEGER,
  mentor_id INTEGER REFERENCES instructor (instructor_id)
);
CREATE TABLE course (
  code TEXT PRIMARY KEY,
  title TEXT NOT NULL,
  credits INTEGER NOT NULL,
  instructor_id INTEGER REFERENCES instructor (instructor_id)
);
CREATE TABLE student (
  student_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  department_id INTEGER REFERENCES department (department_id),
  "entry year" INTEGER
);
CREATE TABLE enrolment (
  student_id INTEGER NOT NULL REFERENCES student (student_id),
  course_code TEXT NOT NULL REFERENCES course (code),
  term TEXT NOT NULL,
  mark INTEGER,
  PRIMARY KEY (student_id, course_code, term)
);

INSERT INTO department VALUES
  (1, 'Mathematics', 'Ash House', 410000), (2, 'Biology', 'Elm Laboratories', 780000),
  (3, 'History', 'Ash House', 265000), (4, 'Computing', 'Oak Tower', 690000), (5, 'Music', NULL, 120000);
INSERT INTO instructor VALUES
  (1, 'Petra Quill', 1, 82000, NULL), (2, 'Rafael Ortiz', 1, 61000, 1), (3, 'Sunniva Berg', 2, 88000, NULL),
  (4, 'Tomas Hale', 2, 57500, 3), (5, 'Uma Desai', 3, 66000, NULL), (6, 'Viktor Lang', 4, 79000, 1),
  (7, 'Wren Abbott', 4, 84500, 6), (8, 'Xin Zhou', 4, 58000, 6);
INSERT INTO course VALUES
  ('MA101', 'Calculus', 20, 1), ('MA205', 'Linear Algebra', 15, 2), ('BI110', 'Cell Biology', 20, 3),
  ('BI240', 'Ecology', 10, 4), ('HI130', 'Medieval Europe', 15, 5), ('CS100', 'Introduction to Programming', 20, 6),
  ('CS220', 'Databases', 15, 7), ('CS310', 'Compilers', 10, 7), ('MU101', 'Introduction to Harmony', 10, NULL);
INSERT INTO student VALUES
  (1, 'Yara Haddad', 4, 2022), (2, 'Zach Finch', 1, 2022), (3, 'Alba Romero', 2, 2023), (4, 'Ben Okafor', 4, 2023),
  (5, 'Cora Lindqvist', 3, 2021), (6, 'Dara Quinn', 2, 2022), (7, 'Emil Novak', 4, 2021), (8, 'Freya Moss', NULL, 2024),
  (9, 'Gil Amari', 1, 2023);
INSERT INTO enrolment VALUES
  (1, 'CS100', '2023A', 78), (1, 'MA101', '2023A', 64), (1, 'CS220', '2024S', 85), (2, 'MA101', '2023A', 91),
  (2, 'MA205', '2024S', 88), (2, 'CS100', '2023A', 59), (3, 'BI110', '2023A', 72), (3, 'BI240', '2024S', NULL),
  (4, 'CS100', '2023A', 35), (4, 'CS100', '2024S', 62), (4, 'MA101', '2023A', 48), (5, 'HI130', '2023A', 69),
  (6, 'BI110', '2023A', 38), (6, 'BI240', '2024S', 66), (6, 'HI130', '2023A', 74), (7, 'CS220', '2024S', 93),
  (7, 'CS310', '2024S', 81), (7, 'MA205', '2024S', 57), (9, 'MA101', '2023A', 70), (9, 'CS220', '2024S', NULL);
