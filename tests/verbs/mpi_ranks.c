/* Two ranks swap small and large messages, and check every word. */
#include <stdio.h>

#include <mpi.h>

enum {
    MOST_WORDS = 1 << 20
};

static int sent[MOST_WORDS], received[MOST_WORDS];

int main(int argc, char **argv)
{
    int rank, right = 1, agreeing = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int words = 1; words <= MOST_WORDS; words *= 4) {
        for (int i = 0; i < words; i++)
            sent[i] = words + i + rank;
        MPI_Sendrecv(sent, words, MPI_INT, !rank, 0, received, words, MPI_INT, !rank, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < words; i++)
            right &= received[i] == words + i + !rank;
    }
    MPI_Reduce(&right, &agreeing, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks agree\n", agreeing);
    return MPI_Finalize();
}
