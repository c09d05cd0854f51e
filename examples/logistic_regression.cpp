#include "linear_model.hpp"

int main(int argc, char** argv) {
  return examples::run_classifier(argc, argv, "Multinomial logistic regression",
                                  examples::cross_entropy);
}
