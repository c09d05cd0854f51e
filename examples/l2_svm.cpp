#include "linear_model.hpp"

int main(int argc, char** argv) {
  return examples::run_classifier(argc, argv,
                                  "A linear support vector machine with the squared hinge loss",
                                  examples::squared_hinge);
}
