// The passes that analyze, differentiate, plan the tape and lower it.
