#include <gtest/gtest.h>

#include <string>

#include "reading/trace/names.h"

namespace strait::trace {
namespace {

TEST(Demangle, ReadsTheLongNamesOfTemplatedKernels) {
  std::string symbol = "_Z4gemmI";
  std::string name = "void gemm<";
  for (int i = 100; i < 500; ++i) {
    symbol += "7Tile" + std::to_string(i);
    name += (i > 100 ? ", Tile" : "Tile") + std::to_string(i);
  }
  EXPECT_EQ(demangle(symbol + "Evv"), name + ">()");
}

TEST(Demangle, LeavesAloneWhatNestsWithoutEnd) {
  for (const char* level : {"P", "F", "1aI", "N", "J", "A_", "Z", "DTng"}) {
    for (const size_t length : {16000, 1000000}) {
      std::string symbol = "_Z1fI";
      while (symbol.size() < length) symbol += level;
      EXPECT_EQ(demangle(symbol), symbol) << level;
    }
  }
}

TEST(Demangle, LeavesAloneWhatDoublesWithoutEnd) {
  // Each parameter is a pair of the one before it.
  std::string symbol = "_Z1f1a1pIS_S_E";
  for (const char last : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    symbol += {'S', '0', '_', 'I', 'S', last, '_', 'S', last, '_', 'E'};
    if (last == '1') {
      EXPECT_EQ(demangle(symbol), "f(a, p<a, a>, p<p<a, a>, p<a, a> >)");
    }
  }
  EXPECT_EQ(demangle(symbol), symbol);
}

TEST(ShortName, LeavesOutReturnTypesAndLongTemplateArguments) {
  EXPECT_EQ(short_name("void relax<double, 3>", ""), "relax<double, 3>");
  EXPECT_EQ(short_name("Foam::tmp<Foam::Field<double> > Foam::fvMatrix<Foam::Vector<double> >::solve", ""),
            "Foam::fvMatrix<...>::solve");
  EXPECT_EQ(short_name("Foam::Ostream& Foam::operator<< <Foam::Vector<double>, std::allocator<int> >", ""),
            "Foam::operator<< <...>");
  EXPECT_EQ(short_name("void (anonymous namespace)::run<1>(int)::{lambda(int, int)#1}::operator()", ""),
            "(anonymous namespace)::run<...>(int)::{lambda(int, int)#1}::operator()");
}

TEST(ShortName, LeavesOutFortransDecorations) {
  EXPECT_EQ(short_name("__m_MOD_chemistry", ""), "chemistry");
  EXPECT_EQ(short_name("physics_mp_chemistry_", "a/wrap.F90"), "chemistry");
  EXPECT_EQ(short_name("electrons_", "electrons.f90"), "electrons");
  EXPECT_EQ(short_name("step_", "step.c"), "step_");
}

}  // namespace
}  // namespace strait::trace
