% Learned by rulesight. You can edit it: every command reads the program from here.
kp(X) :- in(O1,X), high_mass(O1), material(O1,glass).
