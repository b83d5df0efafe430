C     Each extent depends on something else.
      FUNCTION OLD(X, K, A, LDA, Y, P,
     &             NOTE)
      USE BODIES, ONLY: NROWS => ROWS
      COMMON /SIZES/ GAIN, MORE
      TYPE DUO
        SEQUENCE
        REAL U, V
      END TYPE
      TYPE(DUO) P
      INTEGER, PARAMETER :: COUNTS(2) = [2, 3]
      CHARACTER*(*), OPTIONAL :: NOTE
      DIMENSION X(COUNTS(K) + MORE), A(LDA, *), Y(1), OLD(NROWS)
      DO 10 I = 1, NROWS
        OLD(I) = GAIN * X(I + 2) * A(I, 2) + Y(I) * P%V
   10 CONTINUE
      IF (PRESENT(NOTE)) OLD = 0
      END

      BLOCK DATA
      COMMON /SIZES/ GAIN, MORE
      DATA GAIN, MORE /2.0, 1/
      END
